"""Holds each row under all/, as DuckDB reads it, to its line in cat.jsonl. Prints how many there were."""
import base64
import datetime
import decimal
import glob
import json
import math
import re

import duckdb


def same(column, printed, is_open):
    """`is_open` is for a JSON document, which may have members that its schema does not name."""
    if column == printed:
        return True
    if isinstance(column, dict):
        column = {key if isinstance(key, str) else json.dumps(key): value for key, value in column.items()}
        return (is_open or printed.keys() <= column.keys()) and all(same(v, printed.get(k), is_open) for k, v in column.items())
    if isinstance(column, list):
        return len(column) == len(printed) and all(same(a, b, is_open) for a, b in zip(column, printed))
    if isinstance(column, bytes):
        return column == base64.b64decode(printed)
    if isinstance(column, datetime.date):
        return column == type(column).fromisoformat(re.sub(r"(\.\d{6})\d+", r"\1", printed).removesuffix("Z"))
    if isinstance(column, float):
        return math.isclose(column, float(printed), rel_tol=1e-7) or (math.isnan(column) and printed == "NaN")
    if isinstance(column, (int, decimal.Decimal)):
        return column == decimal.Decimal(printed)
    return column is not None and json.loads(column) == printed


with open("cat.jsonl", encoding="utf-8") as file:
    lines = {(line["topic"], line["partition"], line["offset"]): line for line in map(json.loads, file)}
count = 0
for topic in glob.glob("all/*"):
    table = duckdb.sql(f"from '{topic}/*/*.parquet'")
    # Without its zone, a time needs no further Python package.
    plain = {name: str(kind).replace(" WITH TIME ZONE", "") for name, kind in zip(table.columns, table.types)}
    duckdb.sql("set TimeZone = 'UTC'")
    for values in table.select(", ".join(f'"{name}"::{kind}' for name, kind in plain.items())).fetchall():
        row = dict(zip(plain, values))
        line = lines[row["topic"], row["partition"], row["offset"]]
        for name in "key_decoded", "value_decoded", "value_schema_id", "value_error":
            assert same(row[name], line.get(name), "json" in topic or "mixed" in topic), (name, row[name], line)
        assert [header["key"] for header in row["headers"]] == [header["key"] for header in line["headers"]]
        count += 1
print(count)
