"""The inner loops of the solvers: cluster sums, medoid swaps and refinement."""
