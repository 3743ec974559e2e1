"""The logging functions, with which a pipeline records what it reads and writes."""
