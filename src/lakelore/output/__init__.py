"""The output folder: the files that lakelore owns there, the lock, and reading a stored catalog back."""
