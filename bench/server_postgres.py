"""The PostgreSQL that `.ci/services` starts, and psql."""

import os
import shutil
from pathlib import Path

import duck
import peers
from data import Table
from process import output_of
from server import Database
from stores import given


def copy(table: Table, direction: str, file: Path | None = None) -> str:
    return rf"\copy {table.name} {direction} {duck.literal(file) if file else 'pstdout'} (FORMAT csv, HEADER)"


class Postgres(Database):
    tool = r"psql \copy"
    connector = "AzurePostgreSql"
    needs = "`.ci/services bench/run`"

    @staticmethod
    def available() -> bool:
        return "PIPESHED_TEST_POSTGRES_PORT" in os.environ and shutil.which("psql") is not None

    @property
    def url(self) -> str:
        return f"postgres://pipeshed:{given('POSTGRES_PASSWORD')}@127.0.0.1:{given('POSTGRES_PORT')}/{self.name}"

    def service(self) -> dict[str, str]:
        return {"use": self.url}

    def psql(self, *words: str, inside: bool = True) -> list[str]:
        """It gets none of the caller's PG* variables, which could send it elsewhere."""
        settings = [f"PGPASSWORD={given('POSTGRES_PASSWORD')}", "PGCLIENTENCODING=UTF8"]
        address = ["--host=127.0.0.1", f"--port={given('POSTGRES_PORT')}", "--username=pipeshed"]
        options = [f"--dbname={self.name if inside else 'pipeshed'}", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
        return ["env", "-i", *settings, str(shutil.which("psql")), *address, *options, *words]

    def script(self, name: str, lines: list[str]) -> list[str]:
        file = self.scratch.root / f"{name}.sql"
        file.write_text("\n".join([*lines, ""]), encoding="utf-8")
        return self.psql(f"--file={file}")

    def execute(self, sql: str, *, inside: bool = True) -> None:
        output_of(self.psql("--command", sql, inside=inside))

    def definition(self, table: Table) -> str:
        return f"CREATE TABLE {table.name} ({', '.join(f'{column.quoted} {column.type}' for column in table.columns)})"

    def load(self, table: Table) -> list[str]:
        return self.psql("--command", copy(table, "FROM", table.csv))

    def other_loads(self, table: Table) -> dict[str, list[str]]:
        insert = self.duckdb(f"INSERT INTO db.{table.name} FROM {duck.read_csv(table)}")
        return {peers.DUCKDB_CLI: insert, peers.ADBC: peers.adbc(table, table.csv, self.url)}

    def duckdb(self, sql: str) -> list[str]:
        return peers.duckdb_on_postgres(self.url, sql, self.scratch.root / "duckdb.sql")

    def export(self, table: Table, target: Path) -> list[str]:
        return self.psql("--command", copy(table, "TO", target))

    def read_export(self, table: Table, path: Path) -> str:
        return duck.read_csv(table, path)

    def settle(self, table: Table) -> None:
        self.execute(f"VACUUM ANALYZE {table.name}")
