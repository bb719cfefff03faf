"""Rows that stay on Dask's workers. Only centres, sums and samples travel."""
