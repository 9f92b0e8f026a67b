"""From a configuration, through a plan and its histograms, to an output folder."""
