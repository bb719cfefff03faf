"""kentroid as a guest in a process: forks, signals and CPU limits."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from kentroid.kernels.threads import Threads


def start(code, **options):
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, **options)


def output(process):
    text = process.communicate(timeout=240)[0]
    assert process.returncode == 0
    return text.strip()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit():
    code = """
import os, numpy as np, kentroid
X = np.random.default_rng(0).random((100_000, 8))
fit = lambda: kentroid.KMeans(20, init=X[:20], max_iter=5, n_jobs=2).fit(X).inertia_
before = fit()
if os.fork() == 0:
    print(fit() == before, flush=True)
    os._exit(0)
os.wait()
"""
    assert output(start(code)) == "True"


def test_ctrl_c_starts_no_more_tasks():
    done = []

    def task(number):
        if number == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        done.append(np.sort(np.random.default_rng(number).random(200_000)))

    with pytest.raises(KeyboardInterrupt):
        Threads(2).map(task, range(1_000), cycles=1e12)
    assert len(done) < 100


def test_long_work_is_cut_into_short_tasks():
    from kentroid.kernels.threads import LONGEST_TASK

    blocks = Threads(1).split(100_000, cycles=1e12)
    assert max(stop - start for start, stop in blocks) * 1e12 / 100_000 <= 1.1 * LONGEST_TASK < 1e9


def test_a_cpu_quota_limits_the_threads():
    code = (
        "from kentroid.kernels.threads import Threads; print(Threads().count(1e12), Threads(3).count(1e12))"
    )
    assert output(start(code, env=os.environ | {"LOKY_MAX_CPU_COUNT": "1"})) == "1 3"
