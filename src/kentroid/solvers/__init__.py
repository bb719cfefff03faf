"""From rows and a start to a `Run`. One algorithm a file, and `base.Solver` is their interface."""

from kentroid.registry import Registry

SOLVERS = Registry(
    {
        "lloyd": "kentroid.solvers.refined_lloyd:Lloyd",
        "approximate": "kentroid.solvers.approximate:Approximate",
        "swap": "kentroid.solvers.medoids.solvers:Swap",
        "alternate": "kentroid.solvers.medoids.solvers:Alternate",
    }
)
"""Those that the command's --method names."""
MEDOID_METHODS = ("swap", "alternate")
ALGORITHMS = {"auto": "lloyd", "lloyd": "lloyd", "elkan": "lloyd", "approximate": "approximate"}
"""The solver for each value of the parameter `algorithm`."""
