"""Counts with the threads of this machine."""
