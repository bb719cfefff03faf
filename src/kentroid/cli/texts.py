"""The keywords of clusters of vectors, from the column of text beside them."""

from collections.abc import Sequence

import numpy as np

from kentroid.cli.inputs import PreparedTable
from kentroid.cli.privacy import common_words
from kentroid.metrics.strata import stratified_sample
from kentroid.report.keywords import find_keywords, words_of
from kentroid.report.style import MAX_CLUSTERS_SHOWN
from kentroid.tables.personal import is_personal

_HEAD_ROWS = 200  # that show which column holds the texts
_LEAST_WORDS = 3  # in an average cell; names have fewer
_MOST_NAME_WORDS = 5  # in a cell that is a name or an address; a sentence has more
_TEXTS_PER_CLUSTER, _LEAST_TEXTS = 200, 4000  # a word in 5% of a cluster's texts is then seen ten times
_MAX_LETTERS = 1000  # read of each text


def text_column(data: PreparedTable, names: Sequence[str]) -> str | None:
    """Of these columns, the one with the most different words, if its cells are more than names."""
    names = [name for name in names if name in data.label_columns or not is_personal(name, ())]
    head = data.table.cells(range(min(data.table.n_rows, _HEAD_ROWS)), names) if names else []
    vocabulary = {}
    for name, cells in zip(names, zip(*head, strict=True), strict=False):
        texts = [cell[:_MAX_LETTERS] for cell in cells if cell]
        words = list(map(words_of, texts))
        count = sum(max(len(text.split()), len(each)) for text, each in zip(texts, words, strict=True))
        if texts and count >= _LEAST_WORDS * len(texts):
            vocabulary[name] = len(set().union(*words))
    return max(vocabulary, key=vocabulary.__getitem__, default=None)


def cluster_keywords(
    data: PreparedTable, name: str, columns: Sequence[str], labels: np.ndarray, k: int
) -> list[list[str]]:
    """Of the column `name`, which is one of the text `columns`."""
    shown = min(k, MAX_CLUSTERS_SHOWN)
    labels, rng = np.where(labels < 0, shown, labels.clip(max=shown)), np.random.default_rng(0)
    # Every cluster gets an equal part of the sample.
    sizes = np.bincount(labels)
    size = max(_LEAST_TEXTS, _TEXTS_PER_CLUSTER * shown)
    picked = stratified_sample(labels, size, rng, 1 / sizes[labels])[0]
    labels = labels[picked]
    people = [each for each in data.table.names if each != name and is_personal(each, ())]
    people += [each for each in columns if each != name and _names_people(data, each)]
    rows = data.table.cells(np.flatnonzero(data.features.usable)[picked].tolist(), [name, *people])
    words = {text: words_of(text[:_MAX_LETTERS]) for text, *_ in rows}
    texts = [{word.lower() for word in words[text]} for text, *_ in rows]
    if name not in data.label_columns:
        allowed = common_words(words.values(), [cell for _, *cells in rows for cell in cells])
        texts = [each & allowed for each in texts]
    weights = sizes[labels] / np.bincount(labels)[labels]
    return find_keywords(texts, labels.tolist(), weights.tolist(), shown)


def _names_people(data: PreparedTable, name: str) -> bool:
    """Whether its cells are names or addresses, rather than sentences that may mention one."""
    head = [cell for (cell,) in data.table.cells(range(min(data.table.n_rows, _HEAD_ROWS)), [name])]
    return all(len(cell.split()) <= _MOST_NAME_WORDS for cell in head) and is_personal(name, head)
