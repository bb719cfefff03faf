"""`--from`: what a fit takes from the earlier model that it follows."""

from argparse import Namespace
from pathlib import Path

from kentroid.cli.status import warn
from kentroid.export.model_file import SavedModel, load_saved
from kentroid.solvers import MEDOID_METHODS
from kentroid.support import Need

_DEFAULTS = {"k": "auto", "metric": "euclidean", "trim": 0.0, "size": (None, None)}
_PREPARING = {
    "--columns": ("columns", []),
    "--categories": ("categories", "auto"),
    "--coordinates": ("coordinates", None),
    "--scale": ("scale", None),
    "--log": ("log", []),
    "--no-tame": ("tame", True),
    "--angle": ("angle", []),
    "--unit": ("unit", []),
    "--column-weight": ("column_weight", []),
}
"""Each option's attribute, and its value when it is not given."""


def with_defaults(arguments: Namespace) -> Namespace:
    """Load the earlier model, if any, and fill in the options that depend on it."""
    earlier, defaults = None, _DEFAULTS
    if arguments.earlier:
        earlier = load_saved(arguments.earlier)
        _check(arguments, earlier)
        defaults = _DEFAULTS | _settings(earlier, arguments.medoids)
        if not (arguments.size or arguments.balanced):
            arguments = Namespace(**vars(arguments) | _size_limits(arguments, earlier))
    elif arguments.size and isinstance(arguments.size[0], list):
        defaults = _DEFAULTS | {"k": len(arguments.size[0])}
    unset = {name: value for name, value in defaults.items() if getattr(arguments, name) is None}
    return Namespace(**vars(arguments) | unset | {"earlier": earlier})


def check_names_survive(model_path: Path, earlier: SavedModel | None) -> None:
    """The user typed the names, so only a fit that has names for those clusters may replace them."""
    kept = earlier.model.names_by_id if earlier else {}
    is_replaced = model_path.is_file() and model_path.stat().st_size
    if is_replaced and load_saved(model_path).model.names_by_id.keys() - kept.keys():
        raise ValueError(
            f"Will not overwrite {model_path}: its clusters have names. "
            f"To keep them give --from {model_path.parent}, or give another -o."
        )


def _settings(earlier: SavedModel, wants_medoids: bool) -> dict[str, object]:
    model, parameters = earlier.model, earlier.parameters
    settings = {"k": model.k, "metric": model.metric, "trim": parameters.get("trim", 0.0)}
    if model.kind != "centroid":
        settings["method"] = parameters["method"] if parameters.get("method") in MEDOID_METHODS else "swap"
    elif parameters.get("algorithm") == "approximate" and not wants_medoids:
        settings["method"] = "approximate"
    return settings


def _size_limits(arguments: Namespace, earlier: SavedModel) -> dict[str, object]:
    low, high, balanced = map(earlier.parameters.get, ("size_min", "size_max", "balanced"))
    was_weighted = _was_weighted(earlier)
    if (balanced or low is not None or high is not None) and was_weighted != bool(arguments.weight):
        what, remedy = ("a summed weight", "give its") if was_weighted else ("rows", "leave out")
        raise ValueError(
            f"The size limits of {arguments.earlier} count {what}, so {remedy} --weight, "
            "or set new limits with --size or --balanced."
        )
    return {"size": (low, high), "balanced": bool(balanced)}


def _was_weighted(earlier: SavedModel) -> bool:
    return bool((earlier.model.weights != earlier.model.sizes).any())


def _check(arguments: Namespace, earlier: SavedModel) -> None:
    if Need.COORDINATES in earlier.model.objective.lacks:
        raise ValueError(
            f"{arguments.earlier} was fitted on precomputed distances, so a table cannot follow it."
        )
    given = [option for option, (name, unset) in _PREPARING.items() if getattr(arguments, name) != unset]
    if given:
        raise ValueError(f"--from prepares the columns as that model does, so leave out {', '.join(given)}.")
    if arguments.init != "k-means++" or arguments.n_init:
        raise ValueError("--from starts from that model's centres, so leave out --init and --n-init.")
    if not arguments.weight and _was_weighted(earlier):
        warn([f"{arguments.earlier} was fitted with weights. To compare like with like, give --weight."])
