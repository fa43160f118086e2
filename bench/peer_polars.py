"""The timed Polars process: peer_polars.py SOURCE TARGET COLUMNS, the last as in the manifest.

It imports nothing of ours, because its start-up is on the clock.
"""

import json
import sys

import polars as pl


def polars_type(name: str) -> object:
    if name.startswith("numeric("):
        return pl.Decimal(*map(int, name.removeprefix("numeric(").removesuffix(")").split(",")))
    plain = {"smallint": pl.Int16, "integer": pl.Int32, "double precision": pl.Float64, "date": pl.Date}
    return pl.String if name == "text" else plain[name]


def main(source: str, target: str, columns: str) -> None:
    # Scans and sinks stream, so the table is never held whole.
    if target.endswith(".csv"):
        pl.scan_parquet(source).sink_csv(target)
    else:
        schema = json.loads(columns)
        for name in schema:
            schema[name] = polars_type(schema[name])
        pl.scan_csv(source, schema=schema).sink_parquet(target, compression="snappy")


if __name__ == "__main__":
    main(*sys.argv[1:])
