"""Starting centres. One start a file: a function from rows, k and a generator to a (k, d) array."""

from kentroid.registry import Registry

STARTS = Registry(
    {
        "k-means++": "kentroid.init.plus_plus:START",
        "random": "kentroid.init.random:START",
        "first": "kentroid.init.first:START",
        "gaussian": "kentroid.init.gaussian:START",
        "mst": "kentroid.init.mst:START",
        "merge": "kentroid.init.merge:START",
    }
)
