"""A run's input tables, staging folder and target table."""
