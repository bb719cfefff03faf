"""Distances and cluster sums for CSR rows."""
