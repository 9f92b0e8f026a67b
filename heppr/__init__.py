"""Classifier performance for particle physics."""
