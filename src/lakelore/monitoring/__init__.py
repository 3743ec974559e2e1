"""The record of how tables change, the rules that judge it, and their findings."""
