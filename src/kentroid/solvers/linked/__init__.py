"""Clusters of any shape: many small k-means clusters, linked where their rows are neighbours."""
