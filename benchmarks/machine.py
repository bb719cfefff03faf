"""How much of the machine the kernels use: its second core, its `sgemm` rate and its memory bandwidth."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

import numpy as np
from joblib import cpu_count

from benchmarks.data import mixture, title, uniform
from benchmarks.harness import Settings, best_time, time_once
from kentroid import KMeans
from kentroid.kernels.threads import WORTH_A_THREAD, Threads


def serial_share(call: Callable[[], object]) -> float:
    """The share of a call's time on one thread that is spent outside work which threads could share."""
    shared, original = [], Threads.map

    def timed_map(threads: Threads, function: Callable, items: Sequence, cycles: float) -> list:
        before = len(shared)
        seconds, results = time_once(partial(original, threads, function, items, cycles))
        if cycles >= 2 * WORTH_A_THREAD:
            shared[before:] = [seconds]  # in place of the calls within it
        return results

    with mock.patch.object(Threads, "map", timed_map):
        total = time_once(call)[0]
    return 1 - sum(shared) / total


def run(settings: Settings) -> None:
    timed, cpus = partial(best_time, repeats=settings.repeats), cpu_count()
    square = uniform(3072, 3072)
    sgemm = 2 * len(square) ** 3 / timed(lambda: square @ square)
    large = uniform(cpus, 200_000_000 // cpus)
    with ThreadPoolExecutor(cpus) as pool:
        bandwidth = large.nbytes / timed(lambda: list(pool.map(np.max, large)))
    print(f"sgemm: {sgemm / 1e9:.0f} GFLOP/s; reading memory: {bandwidth / 1e9:.1f} GB/s; {cpus} CPUs")

    # On noise, predict can skip no distance.
    for n, d, k in (
        (4_000_000, 2, 8),
        (2_000_000, 16, 32),
        (200_000, 784, 10),
        (200_000, 128, 1024),
        (50_000, 768, 512),
    ):
        if settings.wants(name := f"predict {title(n, d, k)}"):
            X = uniform(n, d)
            taken = timed(partial(KMeans(k, init=X[:k], max_iter=1).fit(X[: 4 * k]).predict, X))
            computing, reading = 2 * n * d * k / taken / sgemm, X.nbytes / taken / bandwidth
            print(f"{name:<34} {computing:4.0%} of sgemm, {reading:4.0%} of bandwidth")

    for n, d, k in (
        (1_000_000, 3, 64),
        (200_000, 2, 1000),
        (500_000, 16, 32),
        (200_000, 64, 256),
        (100_000, 128, 1024),
        (50_000, 768, 512),
    ):
        if settings.wants(name := f"fit {title(n, d, k)}"):
            X = mixture(n, d, k)
            one, two = (
                partial(KMeans(k, init=X[:k], max_iter=25, tol=0, n_jobs=jobs).fit, X) for jobs in (1, 2)
            )
            gain, serial = timed(one) / timed(two), min(serial_share(one) for _ in range(2))
            default = serial_share(partial(KMeans(k, random_state=0, n_jobs=1).fit, X))
            print(
                f"{name:<34} two threads give {gain:.2f}x one; serial {serial:.1%}, by default {default:.1%}"
            )
