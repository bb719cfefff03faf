"""`kentroid name`: store names for the clusters in a model file."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

from kentroid.cli.outputs import output_folder
from kentroid.export.model_file import load_saved, save_model


def run(arguments: Namespace) -> None:
    path, saved = arguments.model, load_saved(arguments.model)
    model = saved.model.named(dict(arguments.names))
    if arguments.names:
        write = partial(save_model, **vars(replace(saved, model=model)))
        with output_folder(path.parent, [], lambda file: file == path) as folder:
            folder.write({path.name: lambda scratch: write(path=scratch)})
    for cluster in range(model.k):
        print(model.title(cluster))
