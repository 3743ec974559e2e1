"""The gate that every record, error and message passes, and the rules for what is personal."""
