"""The output of the Python benchmarks: a table, and the same rows as JSON."""

import json
from pathlib import Path

Row = dict[str, str | int | float]


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def publish(tables: dict[str, list[Row]], path: Path | None) -> None:
    for title, rows in tables.items():
        cells = [list(rows[0]), *([str(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells)]
        print(f"\n{title}")
        for first, *rest in cells:
            print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")
    print(f"\n{json.dumps(tables)}")
    if path:
        path.write_text(json.dumps(tables, indent=2) + "\n")
