"""From filled histograms and a configuration to results. Everything is computed when it is first asked for."""
