"""ROOT files: uproot reads the metadata and any unusual column, and plain numbers are decoded here."""
