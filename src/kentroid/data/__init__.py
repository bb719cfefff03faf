"""Weighted rows in memory, mapped, sparse or on Dask, behind one interface: `base.Data`."""
