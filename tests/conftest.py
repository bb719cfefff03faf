import logging
import signal

import pytest

# A shell starts background jobs with Ctrl-C ignored, and several tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module")
def client():
    """Two worker processes, on loopback only. It is the default scheduler while it lives."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client
