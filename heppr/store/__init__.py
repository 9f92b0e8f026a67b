"""Filled sums under typed keys: the one place that normalises them and sums groups, and their file formats."""
