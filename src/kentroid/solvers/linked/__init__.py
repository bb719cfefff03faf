"""Clusters of any shape: many small k-means clusters, linked where their rows are neighbours."""

MOST_CENTERS = 2_000  # their graph takes 100 MB
