"""Where lakelore writes: the files that it owns, the lock, and the way back to a stored catalog."""
