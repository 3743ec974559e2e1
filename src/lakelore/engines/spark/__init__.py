"""The engine that distributes the counting over the executors of a Spark cluster."""
