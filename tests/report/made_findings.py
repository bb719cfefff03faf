"""Findings about generated blobs, made without the engine."""

from dataclasses import replace

import numpy as np

from kentroid.metrics.strata import stratified_sample
from kentroid.model.learning import learn_preparation
from kentroid.model.record import Model
from kentroid.report.alternatives import Alternative
from kentroid.report.findings import Example, Examples, Findings, Sample
from kentroid.report.outcomes import estimate
from kentroid.report.profiles import cluster_means, profile_clusters, split_categories
from kentroid.report.rules import find_rules
from kentroid.report.traits import find_traits
from kentroid.report.variables import Variable, numeric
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
    examples = tuple(Example(row + 1, row, 0.5, (text,) * len(names[:14])) for row in range(min(k, 100)))
    model, own = model.named(dict.fromkeys(range(k), text[:200])), labels[picked]
    variables = list(map(numeric, names, raw[picked].T))
    profiles = profile_clusters(variables, own, k)
    traits = find_traits(variables, profiles, own, weights)
    outcome = Variable(text, "category", rng.integers(9, size=len(own)), (text,) * 9)
    merged = [Alternative(k - 1, own.clip(max=k - 2), 0.5, traits), Alternative(k, own, 0.9, ())]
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
        examples=Examples(names[:14], 1, examples, examples[:10]),
        stability=rng.uniform(0, 1, k),
        weight_column=text,
        profiles=profiles,
        traits=traits,
        text_column=text,
        keywords=[[text[:40]] * 6] * min(k, 100),
        outcomes=estimate(outcome, own, k, None),
        rules=find_rules(variables, own, np.arange(len(own)), weights),
        alternatives=merged if 1 < k <= 16 else (),
    )
    return replace(findings, **changes)
