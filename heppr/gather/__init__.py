"""All studies together: their list, what they ask of the files, and their answers for one job."""
