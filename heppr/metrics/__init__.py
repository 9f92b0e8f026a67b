"""From histograms to numbers. Nothing here knows of files or configurations."""
