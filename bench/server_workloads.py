"""Copies to and from live databases, beside each server's own bulk tool. CPU time is the client's alone."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import data
import duck
import peers
import server_postgres
from check_file import check_file
from contest import PIPESHED, Contender, Scratch
from data import Table
from database_workloads import copy_each_listed, copy_into
from factory import MAIN, Factory, activity, in_sequence, reference
from file_workloads import DATASET_TYPES
from process import output_of
from server import Database
from server_mysql import MySql
from server_postgres import Postgres
from server_tds import SqlServer

Workload = Callable[[Factory, Scratch, Path], list[Contender]]
SERVERS: dict[str, type[Database]] = {"postgres": Postgres, "mysql": MySql, "sqlserver": SqlServer}


def connect(factory: Factory, db: Database, folder: Path) -> None:
    factory.add_folder("Input", folder, "DelimitedText")
    factory.add_live_database(db.service(), f"{db.connector}Table")


def add_load(factory: Factory, db: Database, table: Table, pipeline: str) -> None:
    connect(factory, db, table.csv.parent)
    factory.add("pipeline", pipeline, activities=[copy_into(table.csv.name, table.name, type=f"{db.connector}Sink")])


def add_export(factory: Factory, db: Database, table: Table, target: Path) -> Callable[[], None]:
    """Returns what fills the table. Pipeshed does that, and the peer's check shows that it did so rightly."""
    kind = DATASET_TYPES[target.suffix]
    add_load(factory, db, table, "Fill")
    factory.add_folder("Output", target.parent, kind)
    copy = activity("Copy", "Copy", source={"type": f"{db.connector}Source"}, sink={"type": f"{kind}Sink"})
    copy["inputs"] = [reference("Dataset", "Db", name=table.name)]
    copy["outputs"] = [reference("Dataset", "Output", name=target.name)]
    factory.add("pipeline", MAIN, activities=[copy])

    @cache
    def fill_once() -> None:
        db.renew(table)
        output_of(factory.command("run", "Fill"))
        db.settle(table)

    return fill_once


def from_csv(factory: Factory, scratch: Scratch, folder: Path, *, server: type[Database]) -> list[Contender]:
    db, table, loaded = server(scratch), data.large_table(folder, "sales"), scratch.root / "loaded.txt"

    def check() -> None:
        output_of(db.export(table, loaded))
        db.check_export(table, loaded)

    add_load(factory, db, table, MAIN)
    commands = {PIPESHED: factory.command("run", MAIN), db.tool: db.load(table)} | db.other_loads(table)
    return [Contender(tool, command, check, partial(db.renew, table)) for tool, command in commands.items() if command]


def to_csv(factory: Factory, scratch: Scratch, folder: Path, *, server: type[Database]) -> list[Contender]:
    db, table, target = server(scratch), data.large_table(folder, "sales"), scratch.out / "sales.csv"
    fill_once = add_export(factory, db, table, target)
    return [
        Contender(PIPESHED, factory.command("run", MAIN), partial(check_file, table, target), fill_once),
        Contender(db.tool, db.export(table, target), partial(db.check_export, table, target), fill_once),
    ]


def postgres_to_parquet(factory: Factory, scratch: Scratch, folder: Path) -> list[Contender]:
    db, table, target = Postgres(scratch), data.large_table(folder, "sales"), scratch.out / "sales.parquet"
    fill_once = add_export(factory, db, table, target)
    export = db.duckdb(f"COPY (FROM db.{table.name}) TO {duck.literal(target)} (FORMAT parquet, COMPRESSION snappy)")
    commands = {PIPESHED: factory.command("run", MAIN), peers.DUCKDB_CLI: export}
    commands[peers.ADBC] = peers.adbc(table, db.url, target)
    check = partial(check_file, table, target)
    return [Contender(tool, command, check, fill_once) for tool, command in commands.items()]


def postgres_from_small_files(factory: Factory, scratch: Scratch, folder: Path) -> list[Contender]:
    db, tables = Postgres(scratch), data.small_tables(folder)
    loaded = {table: scratch.root / table.csv.name for table in tables}
    export = db.script("export", [server_postgres.copy(table, "TO", file) for table, file in loaded.items()])
    names = ", ".join(f"('{table.name}')" for table in tables)

    def prepare() -> None:
        db.clear(tables)
        db.execute(f"CREATE TABLE IF NOT EXISTS config (name) AS VALUES {names}")

    def check() -> None:
        output_of(export)
        for table, file in loaded.items():
            check_file(table, file)

    connect(factory, db, tables[0].csv.parent)
    factory.add("pipeline", MAIN, activities=in_sequence(copy_each_listed(db.connector)))
    # A transaction for each table, as each Copy has.
    loads = [f"BEGIN; {db.definition(t)};\n{server_postgres.copy(t, 'FROM', t.csv)}\nCOMMIT;" for t in tables]
    commands = {PIPESHED: factory.command("run", MAIN)}
    creates = (f"CREATE TABLE db.{table.name} AS FROM {duck.read_csv(table)}" for table in tables)
    commands[peers.DUCKDB_CLI] = db.duckdb(";\n".join(creates))
    for count in (1, 2, 4):
        shares = [db.script(f"load-{count}-{share}", loads[share::count]) for share in range(count)]
        commands[f"{db.tool} ({count} at once)"] = peers.together(shares)
    return [Contender(tool, command, check, prepare) for tool, command in commands.items()]


WORKLOADS: dict[str, Workload] = {
    "databases-postgres-from-small-files": postgres_from_small_files,
    "databases-postgres-to-parquet": postgres_to_parquet,
} | {
    f"databases-{name}-{direction}": partial(workload, server=server)
    for name, server in SERVERS.items()
    for direction, workload in (("from-csv", from_csv), ("to-csv", to_csv))
}


def out_of_reach(workloads: list[str]) -> dict[str, str]:
    """The first words of those whose server or tool is missing, and what they need."""
    needs = {f"databases-{name}": server.needs for name, server in SERVERS.items() if not server.available()}
    return {words: need for words, need in needs.items() if any(name.startswith(words) for name in workloads)}
