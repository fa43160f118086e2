"""Generates the default input, in the layout that `data` describes.

sales       till receipts: random keys, refunds, doubles of full length and a column that is nearly always NULL
customers   support contacts: several scripts, emoji, quoted JSON and messages of very uneven length
small/      200 files of 3 to 14 columns and 50 to 950 rows

Each value is a hash of the seed, its row and a number, so it does not depend on how DuckDB shares out the rows.
"""

import hashlib
import json
import random
import shutil
import sys
from pathlib import Path

import duck
from duck import literal

SEED = 7
SMALL_FILES = 200

# A column's name, mapped to its type and the expression that fills it from the row number `i`.
Recipe = dict[str, tuple[str, str]]

MACROS = f"""
CREATE MACRO roll(i, salt, sides) AS (hash(hash(i * 4096 + salt) // 3 + {SEED}) % sides::UBIGINT)::BIGINT;
CREATE MACRO pick(i, salt, choices) AS choices[1 + roll(i, salt, len(choices))];
CREATE MACRO sometimes(i, salt, percent, value) AS CASE WHEN roll(i, salt, 100) < percent THEN value END;
CREATE MACRO token(i, salt) AS md5(roll(i, salt, 1e15)::VARCHAR);
"""
NAMES = ["Amara", "Tomás", "Ingrid", "Дмитрий", "Ελένη", "美咲", "민준", "ليلى", "Siobhán", "Kwame", "Jean-Luc", "Bo"]
GOODS = ["oat milk", "rye loaf, sliced", 'pizza 12"', "crème fraîche", "AA battery", "tea", "washing-up liquid", "figs"]
WORDS = (
    "the my order parcel was is not never arrived late broken please refund thanks again, help invoice twice charged "
    "address wrong size colour when will you call back today. Lieferung verspätet reçu доставка 注文 届かない 👍"
)

SALES: Recipe = {
    "receipt_id": ("text", "token(i // 5, 1)[:20]"),
    "line": ("smallint", "i % 5 + 1"),
    "sold_on": ("date", "DATE '2019-01-01' + roll(i // 5, 2, 2500)::INTEGER"),
    "second_of_day": ("integer", "roll(i // 5, 3, 86400)"),
    "store": ("smallint", "roll(i // 5, 4, 900)"),
    "loyalty_card": ("integer", "sometimes(i // 5, 5, 55, roll(i // 5, 6, 2e9))"),
    "barcode": ("text", "lpad((roll(i, 7, 60000) * 7919123)::VARCHAR, 13, '0')"),
    "item": ("text", f"pick(i, 8, {GOODS}) || ' no. ' || roll(i, 9, 300)"),
    "quantity": ("smallint", "roll(i, 10, 14) - 1"),
    "price": ("numeric(9,2)", "roll(i, 11, 20000) * 0.01"),
    "amount": ("numeric(12,2)", "(roll(i, 10, 14) - 1) * roll(i, 11, 20000) * 0.01"),
    "exchange_rate": ("numeric(18,8)", "(50000000 + roll(i // 5, 2, 2500) * 40009) * 0.00000001"),
    "weight_kg": ("double precision", "sometimes(i, 12, 30, roll(i, 13, 25000) / 1000)"),
    "fraud_score": ("double precision", "roll(i, 14, 1e15) / 999999999999989"),
    "payment": ("text", "pick(i // 5, 15, ['card', 'card', 'cash', 'phone', 'voucher'])"),
    "returned_on": ("date", "sometimes(i, 16, 2, DATE '2019-01-15' + roll(i // 5, 2, 2500)::INTEGER)"),
}
CUSTOMERS: Recipe = {
    "account": ("text", "token(i, 20)::UUID"),
    "name": ("text", f"pick(i, 21, {NAMES}) || ' ' || upper(token(i, 22)[:1]) || '.'"),
    "joined_on": ("date", "DATE '1998-06-01' + roll(i, 23, 10000)::INTEGER"),
    "language": ("text", "pick(i, 24, ['en', 'en', 'en', 'de', 'fr', 'ru', 'ja', 'pt-BR'])"),
    "balance": ("numeric(12,2)", "(roll(i, 25, 1e6) - 200000) * 0.01"),
    "latitude": ("double precision", "sometimes(i, 26, 70, (roll(i, 27, 18e6) - 9e6) / 1e5)"),
    "settings": ("text", """sometimes(i, 28, 40, '{"theme":"dark","visits":' || roll(i, 29, 5000) || '}')"""),
    "last_page": ("text", "'/help/' || roll(i, 30, 400) || '?ref=' || token(i, 31)[:8]"),
    "message": (
        "text",
        "array_to_string(list_transform(range(1 + roll(i, 32, 8) * roll(i, 33, 10)), "
        f"lambda n: pick(i, 100 + n, {WORDS.split()})), ' ') "
        "|| coalesce(sometimes(i, 34, 5, chr(10) || 'Sent from my phone'), '')",
    ),
}
SMALL_COLUMNS = {
    "code": "upper(token(i, {salt})[:6])",
    "flag": "pick(i, {salt}, ['Y', 'N'])",
    "owner": f"sometimes(i, {{salt}} + 1, 80, pick(i, {{salt}}, {NAMES}))",
    "label": f"pick(i, {{salt}}, {GOODS})",
    "total": "roll(i, {salt}, 1e7) * 0.01",
    "changed": "TIMESTAMP '2024-01-01' + to_seconds(roll(i, {salt}, 3e7))",
}


def cached(cache: Path, scale: float) -> Path:
    """The folder of data at this scale, generated if it is not there yet."""
    recipe = hashlib.sha256(Path(__file__).read_bytes() + duck.VERSION.encode()).hexdigest()[:8]
    folder = cache / f"bench-data-{scale:g}-{recipe}"
    # The manifest is written last, so it marks a complete folder.
    if not (folder / "manifest.json").exists():
        print(f"Generating data in {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        write(folder, scale)
    return folder


def select(recipe: Recipe, rows: int, first: int = 0) -> str:
    columns = ", ".join(f'CAST({value} AS {kind}) AS "{name}"' for name, (kind, value) in recipe.items())
    return f"SELECT {columns} FROM range({first}, {first + rows}) AS numbers(i)"


def write(folder: Path, scale: float) -> None:
    (folder / "small").mkdir(parents=True)
    manifest: dict[str, object] = {"seed": SEED, "scale": scale, "small": {"files": SMALL_FILES}}
    with duck.connect() as db:
        db.execute(MACROS)
        for name, recipe, full in (("sales", SALES, 2_500_000), ("customers", CUSTOMERS, 800_000)):
            rows = max(1, round(full * scale))
            parquet = literal(folder / f"{name}.parquet")
            db.execute(f"COPY ({select(recipe, rows)}) TO {parquet} (FORMAT parquet, COMPRESSION snappy)")
            db.execute(f"COPY (FROM read_parquet({parquet})) TO {literal(folder / f'{name}.csv')} (HEADER)")
            manifest[name] = {"rows": rows, "columns": {column: kind for column, (kind, _) in recipe.items()}}
        shapes = random.Random(SEED)
        for number in range(SMALL_FILES):
            recipe = {"id": ("text", "i")}
            for position, kind in enumerate(shapes.choices(list(SMALL_COLUMNS), k=shapes.randint(2, 13))):
                recipe[f"{kind}_{position}"] = ("text", SMALL_COLUMNS[kind].format(salt=2 * position))
            query = select(recipe, max(1, round(shapes.randint(50, 950) * scale)), first=number * 1000)
            db.execute(f"COPY ({query}) TO {literal(folder / 'small' / f't{number:03}.csv')} (HEADER)")
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")
