"""Pure arithmetic on value counts and commits."""
