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


def test_the_default_keeps_to_the_limit_of_a_parallel_caller():
    code = """
import os, threadpoolctl, kentroid.estimators.kmeans
from kentroid.kernels.threads import Threads
counts = lambda: print(Threads().count(1e12), Threads(3).count(1e12), end=" ")
with threadpoolctl.threadpool_limits(1):
    counts()
os.environ["OMP_NUM_THREADS"] = "1"
counts()
"""
    assert output(start(code)) == "1 3 1 3"


INTERRUPTED = """
import os, signal, threading, time, numpy as np, kentroid
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
model = kentroid.KMeans(2000, init="first", max_iter=1, n_jobs=2).fit(rng.random((4000, 64), np.float32))
def interrupt(times):
    global sent
    time.sleep(0.1)
    sent = time.monotonic()
    for _ in range(times):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.005)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_soon_stops_a_real_fit():
    code = """
X = rng.random((400_000, 64), np.float32)
threading.Thread(target=interrupt, args=(1,)).start()
try:
    model.set_params(max_iter=300, tol=0).fit(X)
except KeyboardInterrupt:
    print(time.monotonic() - sent)
"""
    assert float(output(start(INTERRUPTED + code))) < 10


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_after_a_second_ctrl_c_the_caller_may_free_the_rows():
    code = """
for _ in range(3):
    X, sender = rng.random((200_000, 64), np.float32), threading.Thread(target=interrupt, args=(2,))
    try:
        try:
            sender.start()
            while True:
                model.predict(X)
        except KeyboardInterrupt:
            pass
        del X
        sender.join()
    except KeyboardInterrupt:
        X = None
    time.sleep(0.1)
print("alive")
"""
    assert output(start(INTERRUPTED + code)) == "alive"
