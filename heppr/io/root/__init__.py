"""ROOT files: trees of numbers and lists of them are decoded here, and uproot reads everything else."""
