from contextlib import closing

from kentroid.kernels.compiler import store
from kentroid.kernels.compiler.process import Compiler
from kentroid.kernels.compiler.target import TARGET
from kentroid.kernels.jit import DECLARED
from kentroid.kernels.sparse import csr


def test_the_compiler_finds_the_source_when_start_up_drops_it_from_the_path(tmp_path, monkeypatch):
    """As pip's build isolation does with an editable checkout."""
    drop = "import os, sys; sys.path[:] = [p for p in sys.path if not os.path.isdir(p + '/kentroid')]"
    (tmp_path / "sitecustomize.py").write_text(drop)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(store, "find", lambda *_: None)
    (kernel,) = (each for each in DECLARED if (each.__module__, each.__name__) == (csr.__name__, "pack"))
    with closing(Compiler(TARGET)) as compiler:
        assert compiler.code_of(kernel)
