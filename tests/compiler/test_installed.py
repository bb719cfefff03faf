"""An installed kentroid compiles nothing. The wheel is built once, mostly from the user's cache."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    [wheel] = folder.iterdir()
    return wheel


@pytest.fixture
def run_installed(wheel, tmp_path):
    """Runs Python on the unpacked wheel, with an empty cache and a Numba that cannot be imported."""
    site, cache = tmp_path / "site", tmp_path / "cache"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    (site / "numba.py").write_text("raise SystemExit('Numba was imported')")
    environment = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(cache), "KENTROID_LANES": ""}

    def run(*words):
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert "compiling" not in done.stderr
        assert not cache.exists()
        return done.stdout

    return run


def test_the_wheel_is_for_one_platform_and_every_python(wheel):
    assert re.fullmatch(r"kentroid-[\w.]+-py3-none-(?!any)\w+\.whl", wheel.name)


def test_every_kernel_in_the_source_is_installed(run_installed):
    code = """
from kentroid.kernels.compiler.build import declared_kernels
from kentroid.kernels.compiler.loader import load
print(len([load(function) for function in declared_kernels()]))
"""
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    written = sum(len(re.findall(r"^ *@(?:\w+\.)*kernel\b", source, re.MULTILINE)) for source in sources)
    assert int(run_installed("-c", code)) == written > 0


def test_no_public_feature_compiles_or_imports_numba(run_installed):
    assert "cluster" in run_installed(Path(__file__).with_name("every_feature.py"))
