"""The hand-over of work to helper threads."""

import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference

from kentroid import KMeans
from kentroid.assign.elkan import BlockElkan
from kentroid.data.sources import as_data
from kentroid.kernels.threads import Threads

MUCH = 1e12


def on_a_helper(action):
    """Run `action` on a helper thread while the caller, done with its own task, waits."""
    began, caller = threading.Event(), threading.current_thread()

    def task(_):
        if threading.current_thread() is caller:
            assert began.wait(60)
        else:
            began.set()
            return action()

    return [result for result in Threads(2).map(task, range(2), MUCH) if result is not None]


def printed_by(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@pytest.mark.parametrize("kind", [MemoryError, RuntimeError, SystemExit])
def test_a_helpers_error_reaches_the_caller_and_the_helper_serves_again(kind):
    def fail():
        raise kind

    helper = on_a_helper(threading.get_ident)
    with pytest.raises(kind):
        on_a_helper(fail)
    assert on_a_helper(threading.get_ident) == helper


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs signals to a thread")
@pytest.mark.parametrize("presses", [1, 2, 5])
def test_ctrl_c_while_waiting_lets_the_helper_finish_and_keeps_it(presses):
    finished = []

    def interrupt():
        for _ in range(presses):
            time.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.05)
        finished.append(threading.get_ident())

    with pytest.raises(KeyboardInterrupt):
        on_a_helper(interrupt)
    assert finished, "the caller could free an array that a kernel is reading"
    assert on_a_helper(threading.get_ident) == finished


def test_nested_and_concurrent_calls_do_each_task_once():
    def table(_):
        calls = []

        def line(a):
            return Threads(3).map(lambda b: calls.append(None) or 5 * a + b, range(5), MUCH)

        return np.ravel(Threads(3).map(line, range(7), MUCH)).tolist(), len(calls)

    before = threading.active_count()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(table, range(200))) == [(list(range(35)), 35)] * 200
    assert threading.active_count() <= before + 3 * 8


@pytest.mark.parametrize("before", ["", "work()"], ids=["no helper yet", "an idle helper"])
@pytest.mark.parametrize("when", ["atexit.register(work)", "last = Last(); last.cycle = last"])
def test_work_is_done_while_the_interpreter_closes(before, when):
    code = f"""
import atexit
from kentroid.kernels.threads import Threads
def work(threads=Threads(2)):
    print(threads.map(abs, [-1, -2], 1e12), flush=True)
class Last:
    __del__ = staticmethod(work)
{before}
{when}
"""
    assert printed_by(code).splitlines() == ["[1, 2]"] * (2 if before else 1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_helpers_of_its_own():
    code = """
import os, threading, warnings
from kentroid.kernels.threads import Threads
warnings.simplefilter("ignore", DeprecationWarning)
meeting = threading.Barrier(2, timeout=30)
meet = lambda: sorted(Threads(2).map(lambda _: meeting.wait(), range(2), 1e12))
meet()
if os.fork() == 0:
    print(meet(), flush=True)
    os._exit(0)
os.wait()
"""
    assert printed_by(code) == "[0, 1]"


@pytest.mark.parametrize("n", [16_384, 24_577, 41_003])
def test_long_rows_summed_in_several_pieces_give_the_same_bits(n):
    X = reference.blobs(n, 65, 6, spread=1.0).astype(np.float32)
    assert len(as_data(X).accumulator(14).pieces) > 1
    one, *others = (KMeans(14, init=X[:14], max_iter=6, n_jobs=jobs).fit(X) for jobs in (1, 2, 7))
    for model in others:
        np.testing.assert_array_equal(model.cluster_centers_, one.cluster_centers_)
        np.testing.assert_array_equal(model.labels_, one.labels_)
        assert model.inertia_ == one.inertia_
    squared = ((X - one.cluster_centers_[one.labels_]) ** 2).sum()
    assert one.inertia_ == pytest.approx(squared, rel=1e-9)


def test_labels_stay_fresh_when_bounds_are_rebuilt_between_threads():
    X = reference.blobs(4_001, 65, 10, spread=1.0)
    rows, centers = as_data(X), X[:33]
    assigner = BlockElkan(rows.view, Threads(3), 33)
    for step, shift in enumerate([0, 0, 0, 1e6, 1e6, 0, 0, 0]):  # a far shift needs a new scaling
        centers = 0.8 * centers + 0.2 * X[33 * step : 33 * step + 33]
        assigner.assign(centers + shift)
        np.testing.assert_array_equal(assigner.labels, reference.nearest(X, centers + shift))


def test_a_view_for_the_kernels_keeps_its_array_alive():
    X = np.ones((9, 2))
    alive, view = weakref.ref(X), as_data(X).view
    del X
    assert alive() is not None
    del view
    assert alive() is None
