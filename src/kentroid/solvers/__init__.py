"""Lloyd's loop, refinement, medoids, mini-batch and the starts."""
