"""Writes a catalog into other tools' projects."""
