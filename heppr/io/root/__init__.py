"""ROOT files. uproot opens them and reads their metadata; baskets and pages of numbers are decoded here."""
