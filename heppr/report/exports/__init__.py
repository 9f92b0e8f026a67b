"""Results for other programs. Each module has the name that ``exports`` takes, and a function `write`."""
