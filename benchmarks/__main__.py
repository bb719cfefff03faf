"""python -m benchmarks [SUITE ...]"""

import argparse
import json
import os
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Settings, summary

SUITES = (
    "engine",
    "mixtures",
    "seeding",
    "wide",
    "methods",
    "machine",
    "embeddings",
    "quantisers",
    "choosing",
    "calibration",
    "quality",
    "embedded",
    "command",
    "columns",
    "medoids",
    "sizes",
    "medians",
    "shapes",
    "starts",
    "scale",
    "first_run",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time kentroid and its peers.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--sets", type=Path, metavar="DIR", help="add a folder of .npz sets, each holding X")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the cells whose name matches")
    parser.add_argument("--threads", type=int, help="CPUs for everyone (default: all)")
    parser.add_argument("--repeats", type=int, default=3, help="rounds to take the best of")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--charts", type=Path, metavar="DIR", help="draw the suites' charts here")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is called {', '.join(unknown)}")
    if arguments.threads:  # before any peer starts its threads
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])

    results = {}
    for name in arguments.suites or SUITES:
        print(f"\n## {name}\n")
        settings = Settings(arguments.sets, arguments.only, arguments.repeats, arguments.charts)
        import_module(f"benchmarks.{name}").run(settings)
        print(summary(settings.cells))
        results[name] = [cell._asdict() for cell in settings.cells]
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
