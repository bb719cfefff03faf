"""What was done to the data, in sentences that name the option that would change it."""

from collections.abc import Iterator, Sequence

import numpy as np

from kentroid.cli.inputs import PreparedTable
from kentroid.cli.results import Totals
from kentroid.cli.sizes import limits_step
from kentroid.fitting.options import Options
from kentroid.model.record import Model
from kentroid.model.transforms import Angle, Log, Place, Tamed, Vector
from kentroid.report.style import shorten
from kentroid.wording import counted

_MAX_NAMES = 20  # about two lines of text
_SCALINGS = {
    "standard": "Columns are standardised, so that each counts the same (--scale).",
    "robust": "Columns are scaled by their interquartile range, so that each counts the same (--scale).",
    "none": "Columns are not scaled, so those with the widest range count most (--scale).",
    "earlier": "Columns are scaled as in the earlier model (--from).",
}
_KINDS = {
    Log: "Logarithms: {} (--log).",
    Tamed: "Long tails are drawn in, as by a logarithm, so centres are typical values: {} (--no-tame).",
    Angle: "Angles in degrees: {} (--angle).",
    Place: "Places on the globe, compared by ground distance: {} (--coordinates).",
    Vector: "Vectors, taken as they are: {}.",
}
_PROFILED = "Categories that are only profiled: {}. To cluster on them too, give --categories all."


def steps_taken(data: PreparedTable, options: Options, model: Model) -> Iterator[tuple[str, str]]:
    """Pairs of a heading and a sentence."""
    yield from preparation_steps(data)
    method = model.objective.method if model.kind == "centroid" else f"k-medoids ({options.solver.name})"
    start = "the earlier model's centres as the" if data.scale == "earlier" else options.init
    yield "Method", f"{method}, {model.metric} distance, {start} start, seed {options.seed}."
    if model.subcluster_centers is not None:
        centers = counted(len(model.subcluster_centers), "centre")
        yield "Method", f"The clusters are made of {centers}. A row's distance is to the nearest (--shape)."
    if options.max_samples is not None and options.max_samples < data.n_rows:
        yield (
            "Method",
            f"Trained on {counted(options.max_samples, 'row')}, then all were labelled (--max-samples).",
        )
    if options.limits_sizes:
        yield "Method", limits_step(options, data.weight_column)
    if options.trim == "auto" and model.trim_threshold == np.inf:
        yield "Method", "No clutter was found, so no row is set aside (--trim)."
    elif options.trim:
        yield (
            "Method",
            f"Rows farther than {model.trim_threshold:.4g} from every centre are in cluster -1 (--trim).",
        )


def preparation_steps(data: PreparedTable) -> Iterator[tuple[str, str]]:
    for note in data.table.notes:
        yield "Input", note
    yield "Used", f"{listed(data.features.sources)} (--columns, --ignore)."
    if flags_used := _flags_among_measurements(data):
        yield "Used", f"Flags of 0 or 1, along which clusters readily split: {listed(flags_used)} (--ignore)."
    if data.preparation and data.preparation.levels:
        yield (
            "Used",
            f"Categories, each counting as one column: {listed([*data.preparation.levels])} (--categories).",
        )
    if data.features.profiled:
        yield "Used", _PROFILED.format(listed(data.features.profiled))
    if data.weight_column:
        yield "Used", f"Each row counts by its {shorten(data.weight_column)} (--weight)."
    by_reason: dict[str, list[str]] = {}
    for column in data.features.left_out:
        by_reason.setdefault(column.reason, []).append(column.name)
    for reason, names in list(by_reason.items())[:_MAX_NAMES]:
        yield "Left out", f"{listed(names)}: {reason}."
    transforms = data.preparation.transforms if data.preparation else ()
    in_own_units = [each for each in transforms if each.name in data.units or isinstance(each, Vector)]
    if len(transforms) == 1 and data.features.coordinates:
        in_own_units = list(transforms)
    if len(in_own_units) < len(transforms) or not transforms:
        yield "Prepared", _SCALINGS[data.scale]
    for sizes, what in (
        (data.units, "Scaled by a given unit: {} (--unit)."),
        (data.column_weights, "Weighted: {} (--column-weight)."),
    ):
        if sizes:
            yield "Prepared", what.format(listed([f"{name} = {size:g}" for name, size in sizes.items()]))
    for kind, what in _KINDS.items():
        chosen = [each for each in transforms if (Log if each.name in data.log else type(each)) is kind]
        if chosen:
            yield "Prepared", what.format(listed([name for each in chosen for name in each.spellings]))


def _flags_among_measurements(data: PreparedTable) -> list[str]:
    if data.table.format == "array":
        return []
    names, levels = data.features.columns, data.preparation.levels if data.preparation else {}
    flags = [
        name
        for name, values in zip(names, data.features.values.T, strict=True)
        if name not in levels
        and name in data.table.positions  # which the numbers of a vector are not
        and all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in (values[:100], values))
    ]
    return flags if len(flags) < len(names) else []


def cautions(data: PreparedTable, options: Options, model: Model, totals: Totals) -> Iterator[str]:
    if empty := int((model.sizes == 0).sum()):
        yield f"There are too few different rows for {model.k:,} clusters, which leaves {empty:,} empty."
    if not model.converged:
        iterations = counted(options.solver.max_iter, "iteration")
        yield f"The fit had not settled after {iterations}. Raise --max-iter."
    if data.truth and totals.unknown:
        unknown = counted(totals.unknown, "row")
        yield f"The accuracy leaves out {unknown} with no value in {data.truth.column!r}."


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(shorten(name) for name in names[:_MAX_NAMES])
    return shown if len(names) <= _MAX_NAMES else f"{shown} and {len(names) - _MAX_NAMES:,} more"
