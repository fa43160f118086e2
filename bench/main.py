"""Times whole Pipeshed processes beside the fastest other tools, checks what they wrote, and prints a table."""

import argparse
import math
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import binary_workloads
import contest
import data
import database_workloads
import file_workloads
import flow_workloads
import format_workloads
import generate
import report
import serve_workloads
import server_workloads
import store_workloads
import stores
import suite_workload
import temporal_workloads
from contest import Contender, Result, Scratch
from factory import Factory
from samples import Samples

DATA_WORKLOADS: dict[str, Callable[[Factory, Scratch, Path], list[Contender]]] = {
    "csv-parquet-text-sales": partial(file_workloads.csv_to_parquet, name="sales", typed=False),
    "csv-parquet-text-customers": partial(file_workloads.csv_to_parquet, name="customers", typed=False),
    "csv-parquet-typed-sales": partial(file_workloads.csv_to_parquet, name="sales", typed=True),
    "csv-parquet-typed-customers": partial(file_workloads.csv_to_parquet, name="customers", typed=True),
    "parquet-csv-sales": partial(file_workloads.parquet_to_csv, name="sales"),
    "parquet-csv-customers": partial(file_workloads.parquet_to_csv, name="customers"),
    "csv-db-sales": database_workloads.one_typed_table,
    "csv-db-small": database_workloads.many_small_tables,
    "memory-x1": partial(file_workloads.repeated_to_parquet, times=1),
    "memory-x10": partial(file_workloads.repeated_to_parquet, times=10),
    **server_workloads.WORKLOADS,
}
FLOW_WORKLOADS: dict[str, Callable[[Factory, Scratch], list[Contender]]] = {
    "cold-start": partial(flow_workloads.chain, steps=1),
    "chain-40": partial(flow_workloads.chain, steps=40),
    "foreach-1000": partial(flow_workloads.fan_out, items=1000),
    "foreach-100000": partial(flow_workloads.fan_out, items=100_000, peer=False),
    "children-100": partial(flow_workloads.children, runs=100),
    "flushed-cold-start": partial(flow_workloads.chain, steps=1, posts=True),
    "flushed-chain-40": partial(flow_workloads.chain, steps=40, posts=True),
    "flushed-foreach-1000": partial(flow_workloads.fan_out, items=1000, posts=True),
    "flushed-children-100": partial(flow_workloads.children, runs=100, posts=True),
    "tests-1000": partial(suite_workload.suite, tests=1000),
}
SAMPLE_WORKLOADS = format_workloads.WORKLOADS | binary_workloads.WORKLOADS | store_workloads.WORKLOADS
WORKLOADS = [*DATA_WORKLOADS, *FLOW_WORKLOADS, *SAMPLE_WORKLOADS, *serve_workloads.WORKLOADS, temporal_workloads.NAME]


def chosen_workloads(text: str) -> list[str]:
    chosen = set()
    for word in text.split(","):
        matches = {name for name in WORKLOADS if name == word or name.startswith(f"{word}-")}
        if not matches:
            raise argparse.ArgumentTypeError(f"no workload is called {word!r}; there are {', '.join(WORKLOADS)}")
        chosen |= matches
    return [name for name in WORKLOADS if name in chosen]


def resolved(text: str) -> Path:
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="workloads:\n  " + "\n  ".join(WORKLOADS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--data", type=resolved, metavar="DIR", help="your own input, laid out as bench/data.py says")
    source.add_argument("--scale", type=float, default=1.0, metavar="S", help="multiplies rows, and runs on a server")
    parser.add_argument(
        "--only",
        type=chosen_workloads,
        default=WORKLOADS,
        metavar="WORKLOAD,...",
        help="workloads, or their first words, such as csv-parquet, flushed, formats, databases or stores-s3",
    )
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="timed runs of each tool (default: 5)")
    parser.add_argument("--pipeshed", type=resolved, metavar="PATH", help="time this binary, and do not build one")
    parser.add_argument("--json", type=resolved, metavar="FILE", help="also write every measurement here")
    parser.add_argument("--cache", type=resolved, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.runs < 1 or not 0 < arguments.scale < math.inf:
        parser.error("--runs and --scale must be above 0")
    if not (arguments.pipeshed and arguments.pipeshed.is_file() and os.access(arguments.pipeshed, os.X_OK)):
        parser.error(f"{arguments.pipeshed} is not a program")
    if arguments.data and not (arguments.data / "manifest.json").is_file():
        parser.error(f"{arguments.data} has no manifest.json")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"{arguments.json.parent} is not a folder")
    return arguments


def run_workload(name: str, arguments: argparse.Namespace) -> list[Result]:
    print(f"Running {name}", file=sys.stderr)
    # Not the system's temporary folder, which may be in memory, where a flush costs nothing.
    with tempfile.TemporaryDirectory(prefix="bench-scratch-", dir=arguments.cache) as root, ExitStack() as undo:
        scratch = Scratch(Path(root), undo)
        factory = Factory(arguments.pipeshed, scratch.factory)
        if name in serve_workloads.WORKLOADS:
            return [serve_workloads.hold(name, factory, scratch, arguments.scale, arguments.runs)]
        if name == temporal_workloads.NAME:
            return [temporal_workloads.hold(factory, scratch, arguments.runs)]
        if name in DATA_WORKLOADS:
            contenders = DATA_WORKLOADS[name](factory, scratch, arguments.data)
        elif name in SAMPLE_WORKLOADS:
            contenders = SAMPLE_WORKLOADS[name](factory, scratch, Samples(arguments.cache, arguments.scale))
        else:
            contenders = FLOW_WORKLOADS[name](factory, scratch)
        return contest.hold(name, contenders, scratch, arguments.runs)


def main() -> int:
    arguments = parse_arguments()
    setting = {
        "hardware": report.hardware(arguments.cache),
        "versions": report.versions(arguments.pipeshed),
        "method": f"whole processes, interleaved, median of {arguments.runs} after a warm-up, every output checked",
    }
    for words, need in server_workloads.out_of_reach(arguments.only).items():
        setting[f"left out {words}"] = f"needs {need}"
        arguments.only = [name for name in arguments.only if not name.startswith(words)]
    if temporal_workloads.NAME in arguments.only and not temporal_workloads.available():
        setting[f"left out {temporal_workloads.NAME}"] = f"needs {temporal_workloads.NEEDS}"
        arguments.only = [name for name in arguments.only if name != temporal_workloads.NAME]
    if server_workloads.WORKLOADS.keys() & arguments.only:
        setting["databases"] = "CPU and memory are the client's alone; mysql and freebcp write tabs and no quotes"
    if FLOW_WORKLOADS.keys() & arguments.only:
        setting["control flow"] = (
            "DBOS's work is its workflow, warmed up; Pipeshed's is from runStart until it has exited"
        )
    if serve_workloads.WORKLOADS.keys() & arguments.only:
        setting["serve"] = f"no warm-up; a client with {serve_workloads.CONNECTIONS} connections shares the cores"
    if DATA_WORKLOADS.keys() & arguments.only:
        arguments.data = arguments.data or generate.cached(arguments.cache, arguments.scale)
        setting["data"] = data.describe(arguments.data)
    if store_workloads.WORKLOADS.keys() & arguments.only and not stores.available():
        setting["left out"] = "the stores, which need `.ci/services bench/run` and rclone"
        arguments.only = [name for name in arguments.only if name not in store_workloads.WORKLOADS]
    if SAMPLE_WORKLOADS.keys() & arguments.only:
        setting["formats and stores"] = Samples(arguments.cache, arguments.scale).describe()

    workloads = [run_workload(name, arguments) for name in arguments.only]
    print(report.markdown(setting, workloads))
    if arguments.json:
        arguments.json.write_text(report.as_json(setting, workloads))
    failed = [result for results in workloads for result in results if result.failure]
    for result in failed:
        print(f"FAILED {result.workload}, {result.tool}: {result.failure}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
