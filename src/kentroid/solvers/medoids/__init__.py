"""k-medoids: the centres are rows, and the cost is the sum of distances, not of their squares."""
