"""The kernels that count values within a memory limit. Every engine uses these."""
