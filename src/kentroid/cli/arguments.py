"""The command's options and its help. Nothing heavy is imported here."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn

from kentroid import __version__
from kentroid.cli import values
from kentroid.init import STARTS
from kentroid.objectives import TABLE_METRICS
from kentroid.selection import CRITERIA
from kentroid.solvers import SOLVERS

_EXAMPLES = {
    "fit": """\
  kentroid fit customers.xlsx                  choose k and write a report
  kentroid fit wine.csv -k 3 --truth class     score against known classes
  kentroid fit shops.csv -k 2:8 --medoids      let real rows be the centres
  kentroid fit may.csv --from april-clusters   keep the clusters' numbers and names
  kentroid fit pulses.csv --angle aoa --log width --trim 0.05
  kentroid fit vectors.npy -k 1024 --metric cosine --max-samples 200000""",
    "predict": "  kentroid predict customers-clusters/model.npz new.csv -o labelled.csv",
    "compare": "  kentroid compare wine.csv -k 3 --truth class --scale none",
    "name": '  kentroid name customers-clusters 0="Big spenders" 1=Newcomers',
    "export": "  kentroid export pulses-clusters/model.npz -o emitters.h\n"
    "  kentroid export customers-clusters -o segments.sql --table customers",
}
_SUMMARIES = {
    "fit": "cluster a file's rows, and write labels, centres, a model and a report",
    "predict": "label a new file's rows with a saved model",
    "compare": "run every start with means and with medoids, side by side",
    "name": "name the clusters of a saved model, for later labels, reports and exports",
    "export": "write a saved model as one C99 header, or as one SQL query",
}
_FILE_HELP = "CSV, TSV or other text, .xlsx, .xls, Parquet, .npy or .mat; - reads standard input"
_COUNT: dict[str, Any] = {"type": values.whole_number(1), "metavar": "N"}
_LIST: dict[str, Any] = {"action": "extend", "default": []}
_NAMES: dict[str, Any] = _LIST | {"type": values.names, "metavar": "A,B"}
_MODEL: dict[str, Any] = {
    "type": values.model_file,
    "metavar": "MODEL",
    "help": "a model.npz, or the folder that `fit` wrote",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message.removeprefix('argument ')}. See `{self.prog} --help`.")


def build_parser() -> argparse.ArgumentParser:
    first_examples = "\n".join(examples.splitlines()[0] for examples in _EXAMPLES.values())
    parser = _Parser(
        prog="kentroid",
        description="Find the clusters in a table, with exact and fast k-means.",
        epilog=f"examples:\n{first_examples}\n\n`kentroid COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"kentroid {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name, operands, add_options in (
        ("fit", "FILE", _fit),
        ("predict", "MODEL FILE", _predict),
        ("compare", "FILE -k N", _compare),
        ("name", "MODEL N=NAME ...", _name),
        ("export", "MODEL -o FILE", _export),
    ):
        summary = _SUMMARIES[name]
        add_options(
            commands.add_parser(
                name,
                help=summary,
                usage=f"kentroid {name} {operands} [options]",
                description=f"{summary[0].upper()}{summary[1:]}.",
                epilog=f"examples:\n{_EXAMPLES[name]}",
            )
        )
    return parser


def _fit(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=_FILE_HELP)
    add(
        "-k",
        type=values.cluster_count,
        metavar="auto|N|LO:HI",
        help="the number of clusters, or a range to choose it from (default: auto)",
    )
    add(
        "-o", "--output", type=Path, metavar="DIR", help="the folder for the results (default: NAME-clusters)"
    )
    add(
        "--from",
        dest="earlier",
        type=values.model_file,
        metavar="MODEL",
        help="follow this earlier model: keep its preparation, k, numbers and names",
    )
    add("--no-report", dest="report", action="store_false", help="do not write report.html")
    add(
        "--label",
        **_NAMES,
        help="show these columns beside example rows in the report and summary (default: row numbers alone)",
    )
    add("--outcome", **_NAMES, help="do not cluster on these, but give their mean or shares in each cluster")
    _add_json(parser)
    _add_columns(parser)

    add = parser.add_argument_group("clustering").add_argument
    add("--weight", metavar="COLUMN", help="count each row as many times as this column says")
    add("--medoids", action="store_true", help="use real rows as centres, instead of means")
    _add_choice(
        add,
        "--method --algorithm",
        SOLVERS,
        "approximate suits a large k; the last two find medoids (default: lloyd, or swap with --medoids)",
    )
    _add_choice(add, "--metric", TABLE_METRICS, "manhattan finds medians (default: euclidean)")
    _add_choice(add, "--shape", ("round", "any"), "any also finds rings, streaks and bends", default="round")
    add(
        "--trim",
        type=values.share,
        metavar="SHARE|auto",
        help="set this share of rows aside as outliers, in cluster -1; auto estimates it",
    )
    add("--balanced", action="store_true", help="make the clusters equal in rows, or in --weight")
    add(
        "--size",
        type=values.size_limits,
        metavar="MIN:MAX",
        help="limit each cluster's rows, or its --weight; without -k, use the fewest clusters that fit",
    )
    _add_choice(add, "--criterion", CRITERIA, "the rule that chooses k", default="auto")
    _add_choice(add, "--init", STARTS, "the start", default="k-means++")
    add(
        "--n-init",
        **_COUNT,
        help="keep the best of N starts (default: 1, or 10 for means from random starts)",
    )
    add(
        "--refine",
        action=argparse.BooleanOptionalAction,
        help="escape local optima (default: with k-means++ only)",
    )
    add("--max-iter", **_COUNT, default=300, help="stop a run after N iterations (default: 300)")
    add(
        "--tol",
        type=values.tolerance,
        default=1e-4,
        metavar="X",
        help="stop once squared shifts are within X times the clusters' squared spreads (default: 1e-4)",
    )
    add("--max-samples", **_COUNT, help="train on at most N rows, then label all")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="fit a folder of Parquet files on this Dask cluster; local starts one on this machine",
    )
    _add_seed(add)
    _add_threads(add)
    _add_reading(parser)


def _predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", **_MODEL)
    add("file", metavar="FILE", help=_FILE_HELP)
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="a .csv, .tsv, .parquet or .npy file (default: CSV on standard output)",
    )
    _add_threads(add)
    _add_reading(parser)


def _compare(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(
        weight=None, medoids=True, method=None, metric="euclidean", earlier=None, label=[], outcome=[]
    )
    add = parser.add_argument
    add("file", metavar="FILE", help=_FILE_HELP)
    add("-k", **_COUNT, required=True, help="the number of clusters")
    add("--runs", **_COUNT, default=10, help="seeds for each random start (default: 10)")
    _add_seed(add)
    _add_threads(add)
    _add_json(parser)
    _add_columns(parser)
    _add_reading(parser)


def _name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", **_MODEL)
    parser.add_argument(
        "names",
        nargs="*",
        type=values.cluster_name,
        metavar="N=NAME",
        help="a cluster's number and its name; N= takes the name away (default: list the names)",
    )


def _export(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", **_MODEL)
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="a .h or .sql file")
    add("--table", metavar="NAME", help="the table that the query reads (default: the file's name)")
    add("--prefix", metavar="NAME", help="the start of every name in the header (default: the file's name)")
    _add_choice(
        add,
        "--precision",
        ("auto", "float", "double"),
        "auto is float unless the model needs double",
        default="auto",
    )


def _add_columns(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns").add_argument
    add(
        "--columns",
        **_NAMES,
        help="cluster on these (default: all but free text, date, constant, empty and ID columns)",
    )
    add(
        "--categories",
        type=values.categories,
        default="auto",
        metavar="auto|all|none|A,B",
        help="which columns of categories count (default: auto, all if over a third of the columns)",
    )
    add(
        "--coordinates",
        type=values.coordinates,
        metavar="LAT,LON",
        help="cluster by ground distance (default: found by their names; none takes them as numbers)",
    )
    add("--ignore", **_NAMES, help="leave these out")
    add("--truth", metavar="COLUMN", help="known classes: left out, and used to score the clusters")
    _add_choice(
        add,
        "--scale",
        ("standard", "robust", "none"),
        "robust uses the median and quartiles (default: standard for tables, none for arrays)",
    )
    add("--log", **_NAMES, help="take the logarithm of these, which span decades")
    add("--no-tame", dest="tame", action="store_false", help="leave strongly skewed columns as they are")
    add("--angle", **_NAMES, help="degrees that wrap, so that 359 lies beside 1")
    add(
        "--unit",
        **_LIST,
        type=values.units,
        metavar="A=5,B=0.2",
        help="scale these by their measurement error instead of their spread",
    )
    add(
        "--column-weight",
        **_LIST,
        type=values.units,
        metavar="A=2,B=0.5",
        help="count these as if the table had them so many times",
    )


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading (default: worked out from the file)").add_argument
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or by number from 1")
    add("--variable", metavar="NAME", help="the matrix in a .mat file")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252 or gbk")
    add("--delimiter", metavar="CHAR", help="one character, tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add(
        "--read-as",
        **_LIST,
        type=values.unit_names,
        metavar="A=kg,B=number",
        help="the unit of a column's bare numbers; as a number, 74K is 74,000",
    )
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds the columns' names",
    )
    add("--skip", type=values.whole_number(0), metavar="N", help="the number of lines above the table")


def _add_choice(
    add: Any, options: str, choices: Collection[str], note: str, default: str | None = None
) -> None:
    said = f"{', '.join(choices)}: {note}" + (f" (default: {default})" if default else "")
    add(*options.split(), type=str.lower, choices=choices, default=default, metavar="NAME", help=said)


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of the summary")


def _add_seed(add: Any) -> None:
    add(
        "--seed",
        type=values.whole_number(0),
        default=0,
        metavar="N",
        help="one seed, one answer (default: 0)",
    )


def _add_threads(add: Any) -> None:
    add("--threads", **_COUNT, help="for the clustering (default: every CPU)")
