"""What a fit minimises: the distance, a row's cost and the centre of a cluster. One objective a file."""

from kentroid.registry import Registry

OBJECTIVES = Registry(
    {
        "euclidean": "kentroid.objectives.euclidean:OBJECTIVE",
        "cosine": "kentroid.objectives.cosine:OBJECTIVE",
        "manhattan": "kentroid.objectives.manhattan:OBJECTIVE",
        "precomputed": "kentroid.objectives.precomputed:OBJECTIVE",
    }
)
TABLE_METRICS = [name for name in OBJECTIVES if name != "precomputed"]
"""Those that measure rows of coordinates, which is what the command reads."""
