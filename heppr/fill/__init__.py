"""The one fill engine: requests in, histograms out, in one read of each file."""
