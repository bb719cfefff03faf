"""Rows in known groups. The label of clutter is -1."""

import numpy as np


def rings(n=1500, seed=0):
    """Two rings around one centre, and a streak beside them."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 3
    turns = rng.random(n)
    points = np.where(truth == 2, 26 + 40j * (turns - 0.5), 9 * (1 + truth) * np.exp(2j * np.pi * turns))
    return np.column_stack([points.real, points.imag]) + rng.normal(0, 0.4, (n, 2)), truth


def blobs(n=2400, spread=1.0, seed=0):
    """Twelve bells on a grid with a step of 10."""
    truth = np.arange(n) % 12
    centers = 10.0 * np.column_stack([truth % 4, truth // 4])
    return centers + np.random.default_rng(seed).normal(0, spread, (n, 2)), truth


def cluttered(X, truth, share, seed=0):
    """With uniform clutter in a box three times as wide."""
    count, low, high = round(len(X) * share / (1 - share)), X.min(axis=0), X.max(axis=0)
    clutter = np.random.default_rng(seed).uniform(2 * low - high, 2 * high - low, (count, X.shape[1]))
    return np.vstack([X, clutter]), np.append(truth, np.full(count, -1))
