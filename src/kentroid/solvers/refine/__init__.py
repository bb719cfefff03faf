"""Searches that lead Lloyd's algorithm out of a local optimum. `refinement` puts them in order."""
