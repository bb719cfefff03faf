"""Compiling on demand, and the cache that keeps the code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kentroid
from kentroid.kernels.compiler import target
from kentroid.kernels.compiler.loader import NOTICE

FACTOR = "FACTOR = 2\n"
KERNELS = """
from kentroid.kernels.factor import FACTOR
from kentroid.kernels.jit import kernel

@kernel
def times(value: int) -> int:
    return FACTOR * value

@kernel
def plus(value: int) -> int:
    return FACTOR + value
"""


class Checkout:
    """A copy of the package with two small kernels, and a cache of its own."""

    def __init__(self, folder, cache):
        self.folder, self.cache, self.kernels = folder, cache, folder / "kentroid" / "kernels"
        unwanted = shutil.ignore_patterns("__pycache__", "installed")
        shutil.copytree(Path(kentroid.__file__).parent, folder / "kentroid", ignore=unwanted)
        (self.kernels / "factor.py").write_text(FACTOR)
        (self.kernels / "small.py").write_text(KERNELS)

    def start(self, code="print(times(21))", **variables):
        variables |= {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": str(self.cache)}
        command = [sys.executable, "-W", "error", "-c", f"from kentroid.kernels.small import *\n{code}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | variables, **pipes)

    def run(self, *code, **variables):
        return finish(self.start(*code, **variables))

    def stored(self):
        return [path for path in self.cache.rglob("*") if path.is_file()]


def finish(process):
    """What it printed, and how often it said that it compiles."""
    printed, errors = process.communicate(timeout=240)
    assert process.returncode == 0, errors
    assert set(errors.splitlines()) <= {NOTICE}
    return printed.strip(), errors.count(NOTICE)


@pytest.fixture
def cold(tmp_path):
    return Checkout(tmp_path / "checkout", tmp_path / "cache")


@pytest.fixture(scope="module")
def filled_cache(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("cache"))
    assert checkout.run() == ("42", 1)
    return checkout.cache


@pytest.fixture
def warm(cold, filled_cache):
    shutil.copytree(filled_cache, cold.cache)
    return cold


def test_another_checkout_shares_the_code_and_imports_no_numba(warm):
    assert warm.run("import sys; print(times(21), 'numba' in sys.modules)") == ("42 False", 0)


def test_only_an_edit_that_a_kernel_draws_on_rebuilds_it(warm):
    with open(warm.kernels / "simd" / "vector.py", "a") as source:
        source.write("# edited\n")
    assert warm.run() == ("42", 0)
    (warm.kernels / "factor.py").write_text("FACTOR = 3\n")
    assert warm.run() == ("63", 1)


def test_an_edit_after_the_import_does_not_enter_the_cache(cold):
    process = cold.start("print('FACTOR = 3', file=open('kentroid/kernels/factor.py', 'w')); times(1)")
    assert "source has changed" in process.communicate(timeout=240)[1]
    assert not cold.stored()


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda code: code[: len(code) // 2], lambda code: code[:96] + bytes(256) + code[352:]],
    ids=["empty", "truncated", "zeroed"],
)
def test_a_damaged_file_is_rebuilt(warm, damage):
    [path] = warm.stored()
    path.write_bytes(damage(path.read_bytes()))
    assert warm.run() == ("42", 1)
    assert warm.run() == ("42", 0)


def test_processes_and_threads_may_start_cold_together(cold):
    code = """
from concurrent.futures import ThreadPoolExecutor
print(list(ThreadPoolExecutor(4).map(lambda function: function(5), [times, plus, times, plus])))
"""
    assert [finish(process)[0] for process in [cold.start(code), cold.start(code)]] == ["[10, 7, 10, 7]"] * 2
    assert len(cold.stored()) == 2
    assert cold.run(code) == ("[10, 7, 10, 7]", 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_a_compilation_compiles_for_itself(cold):
    code = """
import os, sys, threading, time, warnings
warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
thread = threading.Thread(target=times, args=[1])
thread.start()
time.sleep(0.2)
if os.fork() == 0:
    print(plus(1), times(2), flush=True)
    os._exit(0)
os.wait()
thread.join()
print(plus(5))
"""
    assert cold.run(code)[0] == "3 4\n7"


def test_nothing_needs_to_be_writable_and_the_notice_comes_once(cold):
    cold.cache.touch()  # unlike permissions, a file in the way stops root too
    assert cold.run("print(times(21), plus(1))") == ("42 3", 1)


def test_a_user_without_a_home_needs_no_cache(cold):
    pytest.importorskip("pwd")
    code = """
import os, pwd
pwd.getpwuid = {}.__getitem__
for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
    os.environ.pop(name, None)
print(times(21), os.listdir())
"""
    assert cold.run(code) == ("42 ['kentroid']", 1)


def test_a_full_disk_leaves_no_part_of_a_file(cold):
    pytest.importorskip("resource")
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); print(times(21))"
    assert cold.run(code) == ("42", 1)
    assert not cold.stored()


def test_settings_for_the_programs_own_numba_do_not_apply(cold):
    assert cold.run(NUMBA_DISABLE_JIT="1", NUMBA_CPU_NAME="no such CPU") == ("42", 1)


@pytest.mark.skipif(len(target.LEVELS) == 1, reason="needs an architecture with several levels")
def test_the_best_level_is_one_that_the_cpu_runs_and_installed_if_possible(tmp_path, monkeypatch):
    def chosen(features, lanes=None):
        monkeypatch.setattr(target.binding, "get_host_cpu_features", lambda: features)
        level = target.choose(target.supported_levels(), lanes)
        return level.name, level.lanes

    monkeypatch.setattr(target, "INSTALLED", tmp_path)
    every = dict.fromkeys(target.LEVELS[0].features, True)
    assert chosen(every) == ("x86-64-v4-vnni", 16)
    assert chosen(every | {"avx512bw": False}) == ("x86-64-v3", 8)
    assert chosen(every | {"fma": False}) == ("x86-64-v2", 4)
    assert chosen(every, "8") == ("x86-64-v3", 8)
    assert chosen(every | {"avx512f": False}, "16") == ("x86-64-v3", 16)
    (tmp_path / "x86-64-v3").mkdir()
    assert chosen(every) == ("x86-64-v3", 8)
    assert chosen(every | {"avx2": False}) == ("x86-64-v2", 4)
