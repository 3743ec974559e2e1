"""The store of tracked runs: how events are kept and read, what datasets are called, and which led to which."""
