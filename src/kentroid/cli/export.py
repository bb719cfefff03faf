"""`kentroid export`: a saved model as a C header."""

from argparse import Namespace
from pathlib import Path

from kentroid.cli.outputs import output_folder
from kentroid.export.c_header import is_unedited_header, prefix_from, write_header
from kentroid.export.model_file import load_saved
from kentroid.report.numbers import counted


def run(arguments: Namespace) -> None:
    saved, output = load_saved(arguments.model), arguments.output
    prefix = prefix_from(output.stem) if arguments.prefix is None else arguments.prefix
    c_type = ""

    def write(path: Path) -> None:
        nonlocal c_type
        c_type = write_header(
            saved.model, path, prefix=prefix, precision=arguments.precision, feature_names=saved.feature_names
        )

    with output_folder(output.parent, [arguments.model], is_unedited_header) as folder:
        folder.write({output.name: write})
    centers = counted(len(saved.model.measured_centers()), "centre")
    print(f"Wrote {output}: {centers} in {c_type}. Its names start with {prefix}_.")
