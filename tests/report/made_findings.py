"""Findings about generated blobs, made without the engine."""

from dataclasses import replace

import numpy as np

from kentroid.metrics.strata import stratified_sample
from kentroid.model.learning import learn_preparation
from kentroid.model.record import Model
from kentroid.report.findings import Example, Findings, Sample
from kentroid.report.profiles import cluster_means, split_categories
from kentroid.selection.choice import Choice


def made_findings(n, names, k, text="some text", **changes):
    rng = np.random.default_rng(0)
    labels = np.arange(n) % k
    raw = rng.uniform(100, 200, (k, len(names)))[labels] + rng.normal(size=(n, len(names)))
    preparation = learn_preparation(raw[:5000], names)
    picked, weights = stratified_sample(labels, 5000, rng)
    points = preparation.apply(raw[picked])
    sizes = np.bincount(labels)
    model = Model(
        cluster_means(points, labels[picked], k), sizes, 1.0 * sizes, 0.1 * sizes, preparation=preparation
    )
    ks = np.arange(1, k + 5)
    examples = tuple(Example(row + 1, row, 0.5, (text,) * len(names[:30])) for row in range(min(k, 100)))
    values = [f"{text} {number}" for number in range(12)]
    findings = Findings(
        source=text,
        n_rows=n,
        columns=tuple(names),
        model=model,
        sample=Sample(points, labels[picked], weights, rng.uniform(0, 1, len(picked)) if k > 1 else None),
        n_outliers=0,
        choice=Choice(k, k + 1, "auto", {"k": ks, "inertia": 1 / ks}, "clear", False, text),
        truth=text,
        accuracy=0.5,
        steps=(("Read", text),),
        warnings=(text,),
        splits=tuple(
            split_categories(f"{j} {text}", rng.integers(-1, 12, n), values, labels, k) for j in range(8)
        ),
        example_columns=tuple(names[:30]),
        typical=examples,
        unusual=examples[:10],
    )
    return replace(findings, **changes)
