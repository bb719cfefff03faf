"""Rows in memory, mapped, sparse or on Dask, behind one protocol."""
