"""Turns a table's rows into value counts. `router.Router` is the way in."""
