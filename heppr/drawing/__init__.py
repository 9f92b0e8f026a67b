"""What the figures of all studies share: frames, curves, histograms and styles. `heppr.plot` is its public face."""
