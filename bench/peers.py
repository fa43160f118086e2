"""The peers' command lines."""

import json
import shlex
import sys
import sysconfig
from pathlib import Path

from data import Table
from duck import literal

HERE = Path(__file__).resolve().parent
PACKAGES = Path(sysconfig.get_path("platlib"))

# What follows a name in brackets is one way to use that tool. The report shows each tool's fastest.
ADBC = "ADBC"
DBOS = "DBOS"
SQLITE3 = "sqlite3"
POLARS = "Polars"
DUCKDB_PYTHON = "DuckDB (Python)"
DUCKDB_CLI = "DuckDB (CLI)"
PYTHON = "Python"
CP = "cp"
RCLONE = "rclone"


def python(script: str, *arguments: str | Path) -> list[str]:
    return [sys.executable, "-I", str(HERE / script), *map(str, arguments)]


def polars(table: Table, source: Path, target: Path) -> list[str]:
    return python("peer_polars.py", source, target, json.dumps(table.types))


def duckdb_python(sql: str) -> list[str]:
    return python("peer_duckdb.py", sql)


def duckdb_cli(sql: str, script: Path) -> list[str]:
    # A file, because the statements for 200 tables can outgrow an argument.
    script.write_text(f"SET autoinstall_known_extensions = false;\n{sql};\n", encoding="utf-8")
    # The program itself: the package's entry point would start Python first.
    return [str(PACKAGES / "duckdb_cli" / "duckdb"), "-no-init", "-bail", "-f", str(script)]


def duckdb_on_postgres(url: str, sql: str, script: Path) -> list[str]:
    """The database is called `db`. DuckDB is let off keeping the rows' order, which is its fastest way."""
    extension = next(PACKAGES.glob("duckdb_extension_postgres_scanner/extensions/*/*.duckdb_extension"))
    setup = f"LOAD {literal(extension)}; ATTACH {literal(url)} AS db (TYPE postgres)"
    # The caller's PG* variables could send it elsewhere.
    return ["env", "-i", *duckdb_cli(f"{setup}; SET preserve_insertion_order = false; {sql}", script)]


def adbc(table: Table, source: str | Path, target: str | Path) -> list[str]:
    # The caller's PG* variables could send it elsewhere.
    return ["env", "-i", *python("peer_adbc.py", source, target, table.name, json.dumps(table.types))]


def sqlite3(database: Path, lines: list[str]) -> list[str]:
    return ["sqlite3", "-init", "/dev/null", "-bail", str(database), *lines]


def together(commands: list[list[str]]) -> list[str]:
    """Runs the commands at once, and fails if one does."""
    starts = [f"{shlex.join(command)} & job{index}=$!" for index, command in enumerate(commands)]
    waits = [f"wait $job{index} || failed=1" for index in range(len(commands))]
    return ["sh", "-c", "\n".join(["failed=0", *starts, *waits, "exit $failed"])]
