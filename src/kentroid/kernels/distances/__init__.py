"""Distances between dense rows and centres, or between rows."""
