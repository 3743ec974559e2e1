"""One loader for every file that users write by hand."""
