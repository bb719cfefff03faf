"""The model file: an .npz archive of arrays and one JSON description. See docs/model-file.md."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from kentroid import __version__
from kentroid.data.checks import LARGEST_VALUE
from kentroid.export.archive import read_arrays
from kentroid.export.atomic import replacing
from kentroid.model.preparation import Preparation
from kentroid.model.record import Model, is_name
from kentroid.model.spelling import Spelling
from kentroid.model.transforms import TRANSFORMS, Transform
from kentroid.objectives import OBJECTIVES
from kentroid.support import Need

FORMAT = 2
_DESCRIPTION = "kentroid"
# All that this release can honour. Anything else in a file may bear on its answers, so it is refused by name.
_FIELDS = (
    *("format", "written_by", "estimator", "parameters", "kind", "metric", "feature_names", "columns"),
    *("n_iter", "n_steps", "converged", "next_id", "names"),
)
_ARRAYS = (
    *("centers", "sizes", "weights", "inertias", "trim_threshold", "medoid_indices", "prices"),
    *("subcluster_centers", "subcluster_labels", "cluster_ids"),
)
_SPELLING_FIELDS = {"unit": str, "decimal": str, "low": float, "high": float, "typical": float}
_KINDS = {
    "KMeans": "centroid",
    "MiniBatchKMeans": "centroid",
    "LinkedKMeans": "centroid",
    "BisectingKMeans": "centroid",
    "KMedoids": "medoid",
}


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A model, and what it takes to rebuild the estimator around it."""

    model: Model
    estimator: str  # the name of its class
    parameters: dict[str, Any]  # of that class
    feature_names: tuple[str, ...] | None  # of the columns that `predict` takes
    n_steps: int  # batches seen by a mini-batch model, which seed the next one


def save_model(
    model: Model,
    path: str | os.PathLike[str],
    *,
    estimator: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    feature_names: Sequence[str] | None = None,
    n_steps: int = 0,
) -> None:
    """Write `model` to exactly `path`, whole or not at all.

    `estimator` defaults to the one that fits such models, and a preparation has its own `feature_names`.
    Parameters that are not data, such as a function, are left out.
    """
    arrays = {name: array for name in _ARRAYS if (array := getattr(model, name)) is not None}
    of_means = "KMeans" if model.subcluster_centers is None else "LinkedKMeans"
    estimator = estimator or (of_means if model.kind == "centroid" else "KMedoids")
    scalars: dict[str, Any] = {}
    for name, value in (parameters or {}).items():
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, bool | int | float | str | None):
            scalars[name] = value
        elif isinstance(value, range):
            scalars[name] = [value.start, value.stop, value.step]
        elif (array := np.asarray(value)).dtype.kind in "iuf":
            arrays[f"parameter.{name}"] = array

    names = (model.preparation.order or None) if model.preparation else feature_names
    description = {
        "format": FORMAT,
        "written_by": __version__,
        "estimator": estimator,
        "parameters": scalars,
        "feature_names": None if names is None else list(names),
        "columns": model.preparation and _column_records(model.preparation),
        "kind": model.kind,
        "metric": model.metric,
        "n_iter": int(model.n_iter),
        "n_steps": int(n_steps),
        "converged": bool(model.converged),
        "next_id": int(model.next_id),
        "names": list(model.names),
    }
    arrays[_DESCRIPTION] = np.array(json.dumps(description).encode())
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def _column_records(preparation: Preparation) -> list[dict[str, Any]]:
    def plain(value: Any) -> Any:
        return (
            {name: getattr(value, name) for name in _SPELLING_FIELDS}
            if isinstance(value, Spelling)
            else value
        )

    return [
        {"kind": each.kind, "transform": each.curve}
        | {name: plain(value) for name, value in vars(each).items()}
        for each in preparation.transforms
    ]


def load_saved(path: str | os.PathLike[str]) -> SavedModel:
    """Read a model file. One that is damaged, foreign, inconsistent or newer raises ValueError."""
    with open(path, "rb") as file:
        try:
            return _assemble(read_arrays(file))
        except ValueError as error:
            raise ValueError(f"Cannot load {path} as a kentroid model: {str(error).rstrip('.')}.") from error


def _assemble(arrays: dict[str, np.ndarray]) -> SavedModel:
    description = _description(arrays)
    estimator, metric = _field(description, "estimator", str), _field(description, "metric", str)
    kind = _field(description, "kind", str)
    _refuse_unknown("estimator", [estimator], _KINDS)
    _refuse_unknown("kind", [kind], [_KINDS[estimator]])
    _refuse_unknown("field", description, _FIELDS)
    _refuse_unknown("entry", [name for name in arrays if not name.startswith("parameter.")], _ARRAYS)
    takes_distances = metric in OBJECTIVES and Need.COORDINATES in OBJECTIVES[metric].lacks
    is_known = metric in OBJECTIVES and (kind == "medoid" or not takes_distances)
    _require(is_known, f"{estimator} has no metric {metric!r}")

    centers = _array(arrays, "centers", "f8", (None, None))
    k, d = centers.shape
    _require(np.abs(centers).max() <= LARGEST_VALUE, "its centers are too large or not finite")
    weights = _amounts(arrays, "weights", "f8", k)
    _require(weights.any(), "its clusters have no weight")
    threshold = float(_array(arrays, "trim_threshold", "f8", ()))
    _require(threshold >= 0, "its trim_threshold is not a distance")
    medoids = _amounts(arrays, "medoid_indices", "i8", k) if kind == "medoid" else None
    if takes_distances:  # the indices pick columns of the distances
        _require(medoids is not None and medoids.max() < d, "its medoid_indices lie outside its columns")

    prices = _amounts(arrays, "prices", "f8", k) if "prices" in arrays else None
    is_plain = kind == "centroid" and threshold == np.inf and Need.MEANS not in OBJECTIVES[metric].lacks
    _require(prices is None or is_plain, "only untrimmed means can have prices")

    records = _field(description, "columns", list, optional=True)
    names, preparation = _feature_names(description), None
    if records is not None:
        preparation = Preparation(tuple(map(_transform, records)), names or ())
        names = preparation.sources
    width = preparation.n_features if preparation else d if names is None else len(names)
    _require(width == d, f"its columns give {width} features, but its centers have {d}")

    model = Model(
        centers=centers,
        sizes=_amounts(arrays, "sizes", "i8", k),
        weights=weights,
        inertias=_amounts(arrays, "inertias", "f8", k),
        metric=metric,
        kind=kind,
        n_iter=_field(description, "n_iter", int),
        converged=_field(description, "converged", bool),
        trim_threshold=threshold,
        medoid_indices=medoids,
        preparation=preparation,
        prices=prices,
        **_identities(description, arrays, k),
        **_subclusters(arrays, k, d),
    )
    n_steps = _field(description, "n_steps", int)
    _require(n_steps >= 0, "its n_steps is negative")
    return SavedModel(model, estimator, _parameters(description, arrays), names, n_steps)


def _subclusters(arrays: dict[str, np.ndarray], k: int, d: int) -> dict[str, Any]:
    if not arrays.keys() & {"subcluster_centers", "subcluster_labels"}:
        return {}
    centers = _array(arrays, "subcluster_centers", "f8", (None, d))
    _require(np.abs(centers).max() <= LARGEST_VALUE, "its subcluster_centers are too large or not finite")
    labels = _array(arrays, "subcluster_labels", "i4", (len(centers),))
    is_rising = np.array_equal(np.unique(labels), np.arange(k)) and (np.diff(labels) >= 0).all()
    _require(is_rising, "its subcluster_labels do not rise through all its clusters")
    return {"subcluster_centers": centers, "subcluster_labels": labels}


def _identities(description: dict[str, Any], arrays: dict[str, np.ndarray], k: int) -> dict[str, Any]:
    names = _field(description, "names", list, optional=True) or ()
    _require(len(names) in (0, k) and all(map(is_name, names)), "its names are damaged")
    ids = _amounts(arrays, "cluster_ids", "i8", k) if "cluster_ids" in arrays else None
    next_id = _field(description, "next_id", int, optional=True) or 0
    _require(0 <= next_id < 1 << 31, "its next_id is damaged")
    _require(ids is None or (len(set(ids)) == k and ids.max() < next_id), "its cluster_ids are damaged")
    return {"names": tuple(names), "cluster_ids": ids, "next_id": next_id}


def _description(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """Takes the description out of `arrays`, and brings both to the present format."""
    _require(_DESCRIPTION in arrays, "it is an .npz archive that kentroid did not write")
    try:
        description = json.loads(arrays.pop(_DESCRIPTION).tobytes())
    except (ValueError, RecursionError):
        description = None
    _require(isinstance(description, dict), "its description is damaged")
    version = _field(description, "format", int)
    _require(
        version <= FORMAT,
        f"it has format {version}, from a newer kentroid, and this one ({__version__}) reads up to "
        f"format {FORMAT}. Upgrade kentroid to open it",
    )
    _require(version >= 1, f"there is no format {version}")
    if version == 1:
        _migrate_format_1(description, arrays)
    return description


def _migrate_format_1(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Format 1 had no `kind`, and held the preparation as five arrays."""
    description |= {"kind": "medoid" if "medoid_indices" in arrays else "centroid", "columns": None}
    if _field(description, "prepared", bool):
        names = _feature_names(description) or ()
        parts = {"fill": "f8", "offset": "f8", "scale": "f8", "log": "?", "angle": "?"}
        steps: list[Any] = [_array(arrays, f"preparation.{x}", parts[x], (len(names),)) for x in parts]
        description |= {
            "columns": _column_records(Preparation.from_arrays(names, *steps)),
            "feature_names": None,
        }
        for part in parts:
            del arrays[f"preparation.{part}"]
    del description["prepared"]


def _feature_names(description: dict[str, Any]) -> tuple[str, ...] | None:
    return None if description.get("feature_names") is None else _texts(description, "feature_names")


def _texts(record: dict[str, Any], name: str) -> tuple[str, ...]:
    texts = tuple(_field(record, name, list))
    _require(all(isinstance(text, str) for text in texts), f"its {name} are not all text")
    return texts


def _transform(record: Any) -> Transform:
    _require(isinstance(record, dict), "its columns are damaged")
    _refuse_unknown("column kind", [kind := _field(record, "kind", str)], [each.kind for each in TRANSFORMS])
    by_curve = {each.curve: each for each in TRANSFORMS if each.kind == kind}
    _refuse_unknown("column transform", [curve := _field(record, "transform", str)], by_curve)
    types = {field.name: field.type for field in fields(by_curve[curve])}
    _refuse_unknown("column field", record, ("kind", "transform", *types))

    def read(name: str, kind: Any) -> Any:
        if kind is Spelling:
            return _spelling(_field(record, name, dict))
        return _texts(record, name) if kind == tuple[str, ...] else _field(record, name, kind)

    return by_curve[curve](**{name: read(name, kind) for name, kind in types.items()})


def _spelling(record: dict[str, Any]) -> Spelling:
    _refuse_unknown("spelling field", record, _SPELLING_FIELDS)
    _refuse_unknown("decimal mark", [record.get("decimal")], (None, ".", ","))
    return Spelling(**{name: _field(record, name, _SPELLING_FIELDS[name], optional=True) for name in record})


def _parameters(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    parameters = dict(_field(description, "parameters", dict))
    for name, value in parameters.items():
        if isinstance(value, list | dict):
            _require(list(map(type, value)) == [int] * 3, f"its parameter {name!r} is damaged")
            parameters[name] = range(*value)
    for name, array in arrays.items():
        if name.startswith("parameter."):
            parameters[name.removeprefix("parameter.")] = array.copy()
    return parameters


def _field(record: dict[str, Any], name: str, kind: type, optional: bool = False) -> Any:
    value = record.get(name)
    _require(type(value) is kind or (optional and value is None), f"its {name} is missing or damaged")
    return value


def _refuse_unknown(what: str, names: Collection[Any], known: Collection[Any]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"its {what} {name!r:.60} is unknown to kentroid {__version__}. Upgrade it")


def _array(arrays: dict[str, np.ndarray], name: str, dtype: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """A native, writable copy of an entry. None in `shape` stands for any length but 0."""
    _require(name in arrays, f"its entry {name!r} is missing")
    array = arrays[name]
    _require(np.can_cast(array.dtype, dtype), f"its entry {name!r} has the type {array.dtype}")
    fits = array.ndim == len(shape) and array.size > 0
    fits = fits and all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
    _require(fits, f"its entry {name!r} has the shape {array.shape}, which does not fit the model")
    return array.astype(dtype, order="C")


def _amounts(arrays: dict[str, np.ndarray], name: str, dtype: str, k: int) -> np.ndarray:
    amounts = _array(arrays, name, dtype, (k,))
    _require(np.isfinite(amounts).all() and amounts.min() >= 0, f"its {name} are negative or not finite")
    return amounts


def _require(condition: bool | np.bool_, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
