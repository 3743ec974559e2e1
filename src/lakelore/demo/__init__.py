"""The demo: a small lake for a made-up shop."""
