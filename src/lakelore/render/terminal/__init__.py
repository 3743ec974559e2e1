"""Results as text for a terminal, and as a view for a notebook."""
