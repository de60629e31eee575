"""Writes a run's results as text, Markdown, JSON and a percentile plot."""

import json
import subprocess
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from .results import Results
from .targets import Verdict

Table = list[list[str]]  # the first line is the heading

NOT_SHOWN = ("curve_ns", "hugepages", "samples")
PLOTTED = {
    "lateness/25-45ms": "Delays of 25-45 ms",
    "lateness/5-200us": "Delays of 5-200 us",
    "lateness/mixed": "Mixed trading load",
}
LINES = {
    "duering": "lc '#d55e00' lw 3",
    "rte_timer": "lc '#0072b2' lw 1.5",
    "adapter": "lc '#56b4e9' lw 1.5",
    "libevent": "lc '#009e73' lw 1.5",
    "timerfd": "lc '#cc79a7' lw 1.5",
    "io_uring": "lc '#e69f00' lw 1.5",
    "wheel": "lc '#777777' lw 1.5",
    "floor": "lc '#000000' lw 1.5 dt 2",
}
SCALES = {
    "ns": ((1e9, " s"), (1e6, " ms"), (1e3, " us"), (1, " ns")),
    "per_second": ((1e6, " M/s"), (1e3, " k/s"), (1, "/s")),
    "bytes": ((1, " B"),),
}


def quantity(value: float, unit: str) -> str:
    scales = SCALES.get(unit, ((1, unit),))
    size, suffix = next((scale for scale in scales if abs(value) >= scale[0]), scales[-1])
    scaled = value / size
    return f"{scaled:,.0f}{suffix}" if abs(scaled) >= 100 else f"{scaled:.3g}{suffix}"


def split_unit(figure: str) -> tuple[str, str]:
    """A figure's heading and unit: ('p50', 'ns') for p50_ns."""
    if figure in SCALES:
        return figure.replace("_", " "), figure
    name, _, unit = figure.rpartition("_")
    return (name.replace("_", " "), unit) if unit in ("ns", "%") else (figure.replace("_", " "), "")


def row_table(results: Results, row: str) -> Table:
    found = {c.subject: results.figures(row, c.subject) for c in results.cases if c.row == row}
    names = [n for n in dict.fromkeys(n for f in found.values() for n in f) if n not in NOT_SHOWN]
    table = [["workload", "subject", *(split_unit(name)[0] for name in names)]]
    for subject, figures in found.items():
        cells = [quantity(figures[n], split_unit(n)[1]) if n in figures else "-" for n in names]
        table.append([row, subject if figures else f"{subject} (failed)", *cells])
    return table


def figure_tables(results: Results) -> list[Table]:
    """Neighbouring rows with the same columns share a table."""
    rows = [row_table(results, row) for row in dict.fromkeys(case.row for case in results.cases)]
    return [
        [heading, *(line for table in tables for line in table[1:])]
        for heading, tables in groupby(rows, key=lambda table: table[0])
    ]


def target_table(verdicts: list[Verdict]) -> Table:
    table = [["target", "result", "measured", "goal"]]
    for verdict in verdicts:
        bounds = {"at least": verdict.at_least, "at most": verdict.at_most}
        goal = [f"{k} {quantity(v, verdict.unit)}" for k, v in bounds.items() if v is not None]
        if verdict.status != "not run":
            measured = quantity(verdict.measured, verdict.unit)
            table.append([verdict.name, verdict.status, measured, "".join(goal) or "-"])
    return table


def as_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if place < 2 else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(line, widths))
        )
        for line in table
    )


def as_markdown(table: Table) -> str:
    rule = ["---" if place < 2 else "---:" for place in range(len(table[0]))]
    return "\n".join(f"| {' | '.join(line)} |" for line in [table[0], rule, *table[1:]])


def as_json(results: Results, verdicts: list[Verdict], about: dict[str, str | int]) -> str:
    cases = [
        asdict(case)
        | {
            "median": results.figures(case.row, case.subject),
            "rounds": results.rounds.get((case.row, case.subject), []),
        }
        for case in results.cases
    ]
    judged = [
        asdict(verdict)
        | {"status": verdict.status}
        | ({} if abs(verdict.measured) < float("inf") else {"measured": None})
        for verdict in verdicts
    ]
    whole = {"about": about, "cases": cases, "targets": judged, "failures": results.failures}
    return json.dumps(whole, indent=1)


def plot_panel(results: Results, row: str) -> str:
    curves = {name: results.figures(row, name).get("curve_ns") for name in LINES}
    curves = {name: curve for name, curve in curves.items() if curve}
    if not curves:
        return ""
    lines = ", ".join(f"'-' with lines {LINES[name]} title '{name}'" for name in curves)
    data = "".join(
        "".join(f"{point / 10} {max(ns, 1)}\n" for point, ns in enumerate(curve or ())) + "e\n"
        for curve in curves.values()
    )
    return f"set title '{PLOTTED[row]}'\nplot {lines}\n{data}unset key\n"


def draw(results: Results, path: Path) -> None:
    panels = [panel for row in PLOTTED if (panel := plot_panel(results, row))]
    if not panels:
        return
    script = f"""
        set terminal svg size {max(760, 340 * len(panels))},400 noenhanced \
            font 'sans-serif,12' background 'white'
        set multiplot layout 1,{len(panels)} margins 0.08,0.97,0.2,0.9 spacing 0.07
        set logscale y
        set xrange [0.3:3]
        set yrange [10:1e7]
        set xtics ('p50' 0.301, 'p90' 1, 'p99' 2, 'p99.9' 3)
        set ytics ('10 ns' 10, '100 ns' 1e2, '1 us' 1e3, '10 us' 1e4, '100 us' 1e5, '1 ms' 1e6, \
            '10 ms' 1e7)
        set grid
        set label 'Lateness, lower is better' at screen 0.015,0.55 center rotate
        set key at screen 0.5,0.06 center center vertical maxrows 2 samplen 2
    """
    script += "".join(panels)
    drawn = subprocess.run(["gnuplot"], input=script.encode(), stdout=subprocess.PIPE, check=True)
    path.write_bytes(drawn.stdout)


def publish(
    results: Results,
    verdicts: list[Verdict],
    about: dict[str, str | int],
    directory: Path,
    matrix: bool,
) -> None:
    about = about | {"shared_memory": results.pages()}
    summary = "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in about.items())
    tables = [*figure_tables(results), target_table(verdicts)]
    tables = [table for table in tables if len(table) > 1]
    print("", summary, *map(as_text, tables), sep="\n\n")
    directory.mkdir(parents=True, exist_ok=True)
    stem = directory / ("matrix" if matrix else "bench")
    stem.with_suffix(".md").write_text("\n\n".join([summary, *map(as_markdown, tables)]) + "\n")
    stem.with_suffix(".json").write_text(as_json(results, verdicts, about) + "\n")
    draw(results, directory / "lateness.svg")
    print(f"\nMarkdown, JSON and any plot are in {directory}.")
