"""Axes that follow the data, and what their bins hold."""
