"""Draw the report in a second process, which imports Matplotlib while the first reads and clusters.

That import takes as long as a whole small fit. A thread could not overlap it, since importing holds the GIL.
"""

import gc
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE, Popen
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kentroid.report.findings import Findings

_waiting: list[Popen[bytes]] = []


@contextmanager
def drawing_process(is_wanted: bool) -> Iterator[None]:
    """Have a process ready for `report_page`, unless Matplotlib is already imported here."""
    if is_wanted and "matplotlib" not in sys.modules:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        command = [sys.executable, "-P", "-m", __name__]
        _waiting.append(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment))
    try:
        yield
    finally:
        while _waiting:  # the fit failed. A kill could leave Matplotlib's font cache locked.
            _waiting.pop().communicate()


def report_page(findings: "Findings") -> str:
    if _waiting:
        process = _waiting.pop()
        page, _ = process.communicate(pickle.dumps(findings))
        if process.returncode == 0:
            return pickle.loads(page)
    from kentroid.report.page import render_report  # if the process failed, this shows why

    return render_report(findings)


def _serve() -> None:
    gc.set_threshold(200_000)  # imports make many objects and little garbage
    from kentroid.report.page import render_report

    pickle.dump(render_report(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # the command need not wait while Matplotlib is taken apart


if __name__ == "__main__":
    _serve()
