"""The Dask cluster that `--scheduler` names."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client, KilledWorker, Scheduler, SpecCluster, Worker
from distributed.comm import inproc
from distributed.system import MEMORY_LIMIT

from kentroid.data.dask.versions import check_cluster_versions

_CONNECT_SECONDS = 20  # so that a mistyped address fails soon
_FIRST_WORKER_SECONDS = 120  # a cluster that scales on demand needs time to start one


@contextmanager
def connected(address: str, threads: int | None) -> Iterator[None]:
    """Run Dask's work on the cluster at `address`, or for "local" on `threads` of this process."""
    logging.disable(logging.CRITICAL)  # a task's error comes back as an exception, and is reported once
    with ExitStack() as stack:
        stack.callback(logging.disable, logging.NOTSET)
        cluster = stack.enter_context(_private_cluster(threads)) if address == "local" else address
        try:
            client = stack.enter_context(Client(cluster, timeout=_CONNECT_SECONDS))
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise ValueError(f"Cannot use the Dask scheduler at {address}: {error}") from None
        check_cluster_versions()
        try:
            yield
        except KilledWorker as error:
            raise MemoryError(
                f"Workers keep dying, so the files may be too large for them. {error}"
            ) from None


class _WithoutHttp:
    """Dask starts an HTTP server on every node, even with the dashboard off, and has no option to stop it."""

    def start_http_server(self, *_: object, **__: object) -> None:
        pass


class _Scheduler(_WithoutHttp, Scheduler):
    pass


class _Worker(_WithoutHttp, Worker):
    pass


@contextmanager
def _private_cluster(threads: int | None) -> Iterator[SpecCluster]:
    """A cluster that opens no port, since whoever can connect to Dask can run code as its owner.

    One process is enough, as the kernels and DuckDB release the GIL. The worker spills to disk as usual.
    """
    inproc.global_manager._ip = "127.0.0.1"  # only a name; to find one, Dask looks up a route to the internet
    node = {"protocol": "inproc://", "dashboard": False}
    worker = node | {"nthreads": threads or dask.system.CPU_COUNT, "memory_limit": MEMORY_LIMIT}
    # A worker that paused for lack of memory would wait for ever on memory that the command itself holds.
    with (
        dask.config.set({"distributed.worker.memory.pause": False}),
        SpecCluster(
            {0: {"cls": _Worker, "options": worker}}, {"cls": _Scheduler, "options": node}
        ) as cluster,
    ):
        yield cluster
