"""Which jobs read and write which datasets, from the runs that were tracked."""
