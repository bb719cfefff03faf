"""The search over k: a path of solutions on a sample, the tests of it, and the choice in words."""

CRITERIA = ("auto", "elbow", "silhouette", "calinski_harabasz", "davies_bouldin", "gap", "stability")
