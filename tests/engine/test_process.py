"""kentroid as a guest in a process: forks, signals, CPU limits and the compilation cache."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import kentroid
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


COUNT_COMPILATIONS = """
import numpy as np
from kentroid.kernels.jit import on_compile
from kentroid.rows.sources import as_rows
with on_compile(lambda: print("compiling")):
    as_rows(np.ones((3, 2))).check()
print("done")
"""


@pytest.fixture
def install(tmp_path):
    """Options that run a fresh copy of the package."""
    shutil.copytree(
        Path(kentroid.__file__).parent, tmp_path / "kentroid", ignore=shutil.ignore_patterns("__pycache__")
    )
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return {"env": environment | {"PYTHONPATH": str(tmp_path)}, "cwd": tmp_path}


def test_two_cold_starts_fill_a_cache_that_notices_edits(install, tmp_path):
    for process in [start(COUNT_COMPILATIONS, **install) for _ in range(2)]:
        assert output(process).endswith("done")
    assert output(start(COUNT_COMPILATIONS, **install)) == "done"
    with open(tmp_path / "kentroid" / "kernels" / "simd" / "vector.py", "a") as source:
        source.write("# edited\n")
    assert output(start(COUNT_COMPILATIONS, **install)) == "compiling\ndone"


def test_nothing_needs_to_be_writable(install, tmp_path):
    blocked = tmp_path / "kentroid" / "kernels" / "data" / "__pycache__"
    blocked.touch()  # unlike permissions, a file in the way stops root too
    install["env"] |= {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert output(start(COUNT_COMPILATIONS, **install)) == "compiling\ndone"
