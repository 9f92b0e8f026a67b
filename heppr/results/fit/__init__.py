"""The statistical model of a search, over all its regions and categories, and what it expects."""
