"""The timed DuckDB process: peer_duckdb.py SQL."""

import sys

import duckdb

if __name__ == "__main__":
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.execute(sys.argv[1])
