"""From options to a model for a given k: their rules, the restarts, and the numbering of the clusters."""
