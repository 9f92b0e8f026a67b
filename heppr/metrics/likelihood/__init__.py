"""The binned likelihood of a search: describe it with `model`, make it usable with `prepare`, and ask `expected`."""
