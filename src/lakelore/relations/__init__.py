"""Finds the primary keys of tables, and the foreign keys between them."""
