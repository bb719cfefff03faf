"""The command's column preparation as a scikit-learn transformer."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from kentroid.estimators.raw_columns import as_cells, side_by_side, with_gaps
from kentroid.model.learning import learn_preparation
from kentroid.model.spelling import Spelling
from kentroid.model.transforms.place import find_coordinates
from kentroid.tables.frame_columns import holds_numbers, learn_levels, vector_length
from kentroid.tables.levels import NotCategoriesError
from kentroid.tables.vector_cells import longest

Column = str | int


@dataclass(eq=False, repr=False)
class Prepare(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn a table's numbers, categories, places and vectors into features that are on one scale.

    Columns are given by position, or by name for a data frame. See docs/columns.md.

    Parameters
    ----------
    scale : {"standard", "robust", "none"}
        Mean and population standard deviation; median and interquartile range; or neither.
    log : columns
        Columns that span decades and have no negative value. They are scaled after taking the logarithm.
    angle : columns
        Columns in degrees that wrap. Each becomes two features, a point on a circle.
    unit : mapping of column to float
        Measurement errors to divide by instead of the spread: in degrees for an angle, in km for
        coordinates, and relative (0.05 for 5%) for a `log` column.
    category : columns
        Columns to take as categories with all their levels. Other columns of text are categories too,
        unless they look like IDs, names or free text; those are left out with a warning.
    coordinates : two columns, False or None
        Latitude and longitude, in degrees. With None they are found by their names.
    column_weight : mapping of column to float
        A column of weight 2 counts as if the table had it twice.
    tame : bool
        Whether strongly skewed columns are drawn in, much as by a logarithm.

    Attributes
    ----------
    preparation_ : kentroid.model.preparation.Preparation
        The transform of each column.
    left_out_ : dict
        The columns that give no feature, and why.
    """

    _takes_numbers = True  # and nothing else, so that scikit-learn's own conversion serves

    scale: str = "standard"
    log: Iterable[Column] | Column = ()
    angle: Iterable[Column] | Column = ()
    unit: Mapping[Column, float] | None = None
    _: KW_ONLY
    category: Iterable[Column] | Column = ()
    coordinates: Sequence[Column] | bool | None = None
    column_weight: Mapping[Column, float] | None = None
    tame: bool = True

    def fit(self, X: Any, y: Any = None) -> Prepare:
        takes_numbers = (self.category is None or not np.asarray(self.category).size) and _is_all_numbers(X)
        if takes_numbers:
            raw = validate_data(self, with_gaps(X), ensure_all_finite="allow-nan")
        else:
            cells = self._cells(X, reset=True)
        names = self._input_names()
        log, angle, category = (_names(chosen, names) for chosen in (self.log, self.angle, self.category))
        unit, weight = (_sizes(option, getattr(self, option), names) for option in ("unit", "column_weight"))
        pair = _names(None if self.coordinates is False else self.coordinates, names)
        spellings: dict[str, Spelling | None] = dict.fromkeys(names)
        left_out: dict[str, str] = {}
        if not takes_numbers:
            spellings, left_out = _choose(cells, category, {*log, *angle, *category, *unit, *weight, *pair})
            names = list(spellings)
            raw = side_by_side(
                [cells[name] for name in names], names, [spellings[n] or Spelling() for n in names]
            )
        if self.coordinates is None and self.scale != "none" and raw.shape[1] == len(names):
            free = (
                j for j, name in enumerate(names) if not spellings[name] and name not in {*log, *angle, *unit}
            )
            pair = list(find_coordinates({names[j]: raw[:, j] for j in free}))
        self.preparation_ = learn_preparation(
            raw,
            names,
            scale=self.scale,
            log=log,
            angle=angle,
            unit=unit,
            coordinates=pair,
            column_weight=weight,
            tame=self.tame,
            spellings=[spellings[name] for name in names],
        )
        self.left_out_, self._takes_numbers = left_out, takes_numbers
        return self

    def transform(self, X: Any) -> Any:
        """The prepared rows, as float64. Over 256 MB that are mostly zeros come as a SciPy CSR array."""
        check_is_fitted(self)
        preparation = self.preparation_
        if self._takes_numbers:
            raw = validate_data(self, with_gaps(X), reset=False, ensure_all_finite="allow-nan")
            return preparation.apply(raw)
        cells, names = self._cells(X, reset=False), preparation.sources
        raw = side_by_side([cells[name] for name in names], names, preparation.spellings)
        return preparation.apply(raw, sparse=preparation.is_sparse_for(len(raw)))

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Prepared rows, such as cluster centres, in the original units and with their commonest levels."""
        check_is_fitted(self)
        return self.preparation_.with_levels(self.preparation_.restore(check_array(X, dtype=np.float64)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        given = super().get_feature_names_out(input_features)
        renamed = dict(zip(self._input_names(), given, strict=True))
        transforms = self.preparation_.transforms
        return np.array(
            [renamed[each.name] + end for each in transforms for end in each.suffixes], dtype=object
        )

    def _input_names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))

    def _cells(self, X: Any, reset: bool) -> dict[str, Any]:
        """X's columns by name, after recording or comparing their names and number."""
        X = X if hasattr(X, "columns") else as_cells(X)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if not X.shape[0]:
            raise ValueError("X has no rows.")
        return dict(zip(self._input_names(), _columns_of(X), strict=True))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that is newer than the pickle takes its default."""
        fitted: dict[str, Any] = {"left_out_": {}} if "preparation_" in state else {}
        super().__setstate__(vars(Prepare()) | fitted | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _columns_of(X: Any) -> list[Any]:
    return [getattr(X, "iloc", X)[:, j] for j in range(X.shape[1])]


def _is_all_numbers(X: Any) -> bool:
    """Also if it is no table at all, which scikit-learn then says in the words that its users know."""
    if hasattr(X, "columns"):
        return all(str(kind).lower().startswith(("int", "uint", "float", "bool")) for kind in X.dtypes)
    cells = np.asarray(X)
    return cells.dtype.kind not in "OU" or not any(
        isinstance(cell, str | list | np.ndarray) for cell in cells.flat
    )


def _choose(
    cells: Mapping[str, Any], category: Sequence[str], named: set[str]
) -> tuple[dict[str, Spelling | None], dict[str, str]]:
    """The columns to use, with None for one of numbers; and the others, with the reason."""
    if unknown := [name for name in category if name not in cells]:
        raise ValueError(f"category names {unknown[0]!r}, which is not among the columns.")
    lengths = {name: length for name, column in cells.items() if (length := vector_length(column))}
    vectors = [name for name in lengths if name in named] or longest(lengths)
    spellings: dict[str, Spelling | None] = {}
    left_out = {}
    for name, column in cells.items():
        if name in vectors:
            spellings[name] = Spelling(length=lengths[name])
        elif vectors and name not in named:
            left_out[name] = "not clustered beside the vectors"
        elif name not in category and holds_numbers(column):
            spellings[name] = None
        else:
            try:
                spellings[name] = Spelling(levels=learn_levels(column, name, name in category))
            except NotCategoriesError as error:
                if name in named:
                    raise ValueError(f"Column {name!r} cannot be categories: it is {error}.") from None
                left_out[name] = str(error)
    reasons = "; ".join(f"{name!r} is {reason}" for name, reason in left_out.items())
    if not spellings:
        raise ValueError(f"X has no column to cluster: {reasons}. To keep one, name it in `category`.")
    if left_out and not vectors:
        warnings.warn(
            f"Prepare leaves out columns: {reasons}. To keep one, name it in `category`.", stacklevel=3
        )
    return spellings, left_out


def _sizes(option: str, sizes: Any, columns: Sequence[str]) -> dict[str, float]:
    if not isinstance(sizes, Mapping | None):
        raise ValueError(f"{option} must map columns to numbers; got {sizes!r}.")
    return dict(zip(_names(sizes, columns), (sizes or {}).values(), strict=True))


def _names(chosen: Any, columns: Sequence[str]) -> list[str]:
    if isinstance(chosen, str) or not np.iterable(chosen):
        chosen = [] if chosen is None else [chosen]
    for column in chosen:
        is_position = isinstance(column, Integral) and not isinstance(column, bool)
        if not (isinstance(column, str) or (is_position and -len(columns) <= column < len(columns))):
            raise ValueError(f"A column must be a name or a position below {len(columns)}; got {column!r}.")
    return [column if isinstance(column, str) else columns[column] for column in chosen]
