#!/usr/bin/env python3
"""Runs the benchmarks in interleaved rounds, and reports the medians beside the targets."""

import argparse
import contextlib
import os
import random
import signal
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

from driver import host, plan, report, targets
from driver.results import Results
from driver.runner import Runner


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-w", "--workload", metavar="GLOBS", default="*", help="such as 'lateness/*,burst/fresh'")
    add("-s", "--subject", metavar="GLOBS", default="*", help="such as 'duering,rte_timer'")
    add("-r", "--rounds", type=int, help="default 3; 1 with --matrix or --smoke")
    add("--seed", type=int, default=1, help="round N uses this seed + N")
    add("--matrix", action="store_true", help="sizes by delay mixes by clients, with gaps ranked")
    add("--smoke", action="store_true", help="tiny sizes: checks the counts and reports no figure")
    add("--list", action="store_true", help="print the workloads and their subjects")
    add("--set", metavar="NAME=VALUE", action="append", default=[], help="override a setting")
    add("--cpus", metavar="READER,DAEMON[,SENDER]", help="default: the last usable ones")
    add("--reserve-hugepages", action="store_true", help="as root: for this run, undone after it")
    add("--wrap", metavar="COMMAND", default="", help="such as 'perf record -o /tmp/perf.data'")
    add("--verbose", action="store_true", help="print each command and its messages")
    add("--build", type=Path, default=Path("build"), help="the build directory")
    add("--out", type=Path, help="default BUILD/bench/results")
    options = parser.parse_args()
    if options.rounds is None:
        options.rounds = 1 if options.matrix or options.smoke else 3
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if not all("=" in pair for pair in options.set):
        parser.error("--set takes NAME=VALUE")
    if options.reserve_hugepages and os.geteuid() != 0:
        parser.error("--reserve-hugepages needs root")
    try:
        options.cpus = host.choose_cpus(options.cpus)
    except ValueError as error:
        parser.error(f"--cpus: {error}")
    return options


def matches(name: str, globs: str) -> bool:
    return any(fnmatchcase(name, g) or name.startswith(g + "/") for g in globs.split(","))


def chosen_cases(options: argparse.Namespace) -> list[plan.Case]:
    cases = plan.matrix() if options.matrix else plan.standard()
    cases = [
        case
        for case in cases
        if matches(case.row, options.workload) and matches(case.subject, options.subject)
    ]
    if not cases:
        sys.exit("No benchmark matches those filters. --list shows the names.")
    if options.smoke:
        cases = [plan.shrunk(case) for case in cases]
    for case in cases:
        case.settings.update(pair.split("=", 1) for pair in options.set)
        case.settings.update(plan.SUBJECTS[case.subject][1])
    return cases


def run_rounds(cases: list[plan.Case], runner: Runner, options: argparse.Namespace) -> Results:
    """Within a row the subjects follow each other closely, in a new order each round."""
    results = Results(cases)
    for number in range(options.rounds):
        seed = options.seed + number
        order = random.Random(seed)
        for row, group in plan.by_row(cases).items():
            started = time.monotonic()
            for case in order.sample(group, len(group)):
                results.add(case, runner.run(case, seed))
            took = time.monotonic() - started
            print(f"round {number + 1}/{options.rounds}: {row} ({took:.1f} s)", file=sys.stderr)
    return results


def main() -> int:
    options = parse_options()
    cases = chosen_cases(options)
    if options.list:
        for row, group in plan.by_row(cases).items():
            print(f"{row:32} {' '.join(case.subject for case in group)}")
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        if options.reserve_hugepages:
            stack.enter_context(host.reserved_hugepages(max(map(plan.megabytes, cases))))
        runner = Runner(options.build.resolve(), options.cpus, options.wrap, options.verbose)
        results = run_rounds(cases, runner, options)
    if options.smoke:
        print(f"{len(cases)} benchmarks ran, and {len(results.failures)} failed.")
    else:
        verdicts = (targets.matrix if options.matrix else targets.standard)(results)
        about = host.describe(options.cpus) | {"seed": options.seed, "rounds": options.rounds}
        directory = options.out or options.build / "bench" / "results"
        report.publish(results, verdicts, about, directory, options.matrix)
    for failure in results.failures:
        print(f"FAILED {failure}", file=sys.stderr)
    return 1 if results.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
