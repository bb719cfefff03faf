"""Vectors, and the register tile that every block of distances is built from."""
