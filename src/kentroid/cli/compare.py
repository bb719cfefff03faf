"""`kentroid compare`: every start with both centre rules, on one file."""

import json
from argparse import Namespace

from kentroid.cli.inputs import prepare, read_input, require_rows
from kentroid.cli.status import showing_status, warn
from kentroid.cli.steps import preparation_steps
from kentroid.cli.terminal import headed_lines, print_blocks
from kentroid.comparison import compare_variants
from kentroid.data.sources import as_data
from kentroid.wording import counted


def run(arguments: Namespace) -> None:
    with showing_status(arguments.file) as status:
        status("reading")
        data = prepare(read_input(arguments), arguments)
        points, warnings = data.points, list(data.features.warnings)
        truth = data.truth.codes if data.truth else None
        if truth is not None and (unknown := int((truth < 0).sum())):
            points, truth = points[truth >= 0], truth[truth >= 0]
            warnings.append(f"Left out {counted(unknown, 'row')} with no value in {arguments.truth!r}.")
        require_rows(data.table, len(points), arguments.k)
        rows = as_data(points, n_jobs=arguments.threads)
        comparison = compare_variants(rows, arguments.k, truth, arguments.runs, arguments.seed, status)
    warn(warnings)
    if arguments.json:
        record = {
            "k": arguments.k,
            "rows": data.table.n_rows,
            "columns": data.features.columns,
            "scale": data.scale,
            "runs": comparison.runs,
            "variants": comparison.records(),
        }
        print(json.dumps(record))
        return
    title = f"Starts and centre rules on {data.table.source}"
    print_blocks(title, f"\n{comparison}", headed_lines(preparation_steps(data)))
