"""The search over k: a path of solutions on a sample, the tests of it, and the choice in words."""

CRITERIA = ("auto", "elbow", "silhouette", "calinski_harabasz", "davies_bouldin", "gap", "stability")
STABLE = 0.8
"""Half way between the Jaccard similarities that Hennig calls stable, 0.75, and highly stable, 0.85."""
