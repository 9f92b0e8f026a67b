"""The results that several studies share, as frozen values worked out from the stored sums."""
