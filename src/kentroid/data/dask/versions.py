"""A cluster runs kentroid's tasks with its own copy of the code, which must be the same."""

from dask.base import get_scheduler

from kentroid import __version__


def check_cluster_versions() -> None:
    """Raise ValueError if the cluster in use, if any, lacks this version of kentroid somewhere."""

    def installed() -> str:  # nested, so that it is sent by value and runs where kentroid is missing
        try:
            import kentroid
        except ImportError:
            return "no kentroid"
        return f"kentroid {kentroid.__version__}"

    client = getattr(get_scheduler(), "__self__", None)  # on a cluster, Dask's scheduler is `Client.get`
    if client is None or not hasattr(client, "run_on_scheduler"):
        return
    answers = client.run(installed, on_error="ignore")  # a worker that has just died does no work
    workers = {f"the worker {address}": found for address, found in answers.items()}
    for node, found in {"the scheduler": client.run_on_scheduler(installed), **workers}.items():
        if found != f"kentroid {__version__}":
            raise ValueError(
                f"On the Dask cluster, {node} has {found}. "
                f"Install kentroid {__version__} on the scheduler and on every worker."
            )
