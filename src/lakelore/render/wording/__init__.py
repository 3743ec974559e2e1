"""The phrases that several outputs share, so that each is worded once."""
