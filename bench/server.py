"""What the workloads need of a live database, whichever server it is on."""

import secrets
from abc import ABC, abstractmethod
from pathlib import Path

import duck
from check_file import check_rows
from contest import Scratch
from data import Table


class Database(ABC):
    """A workload's own database. The server's own tools set it up and read it back."""

    tool: str
    """The bulk tool's name in the report."""
    connector: str
    """How ADF's types of dataset, source and sink start."""
    needs: str

    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self.name = f"pipeshed_bench_{secrets.token_hex(4)}"
        self.created = False

    @staticmethod
    @abstractmethod
    def available() -> bool: ...

    @abstractmethod
    def service(self) -> dict[str, str]:
        """Pipeshed's settings for it."""

    @abstractmethod
    def execute(self, sql: str, *, inside: bool = True) -> None:
        """A database can be created and dropped only from outside."""

    @abstractmethod
    def definition(self, table: Table) -> str: ...

    @abstractmethod
    def load(self, table: Table) -> list[str] | None:
        """The bulk tool's command that loads the table's CSV file, if it has one."""

    @abstractmethod
    def export(self, table: Table, target: Path) -> list[str]:
        """The bulk tool's command that writes the table as text."""

    @abstractmethod
    def read_export(self, table: Table, path: Path) -> str:
        """How DuckDB reads that text."""

    def other_loads(self, table: Table) -> dict[str, list[str]]:
        """Other tools that load the table's CSV file, and their commands."""
        return {}

    def check_export(self, table: Table, path: Path) -> None:
        check_rows(table, self.read_export(table, path), path)

    def settle(self, table: Table) -> None:  # noqa: B027 (most servers have nothing to do)
        """Does what a load has left for the first reader to do."""

    def create(self) -> None:
        if not self.created:
            self.execute(f"CREATE DATABASE {self.name}", inside=False)
            self.scratch.undo.callback(self.execute, f"DROP DATABASE {self.name}", inside=False)
            self.created = True

    def clear(self, tables: list[Table]) -> None:
        """Leaves the database in being, without these tables."""
        self.create()
        self.execute(f"DROP TABLE IF EXISTS {', '.join(table.name for table in tables)}")

    def renew(self, table: Table) -> None:
        self.clear([table])
        self.execute(self.definition(table))


def read_tabs(table: Table, path: Path, null: str) -> str:
    """Reads text that has tabs between its values, and no quotes or header."""
    columns = ", ".join(f"{duck.literal(column.name)}: {duck.literal(column.type)}" for column in table.columns)
    options = f"auto_detect = false, header = false, delim = '\t', quote = '', nullstr = {duck.literal(null)}"
    return f"read_csv({duck.literal(path)}, columns = {{{columns}}}, {options})"
