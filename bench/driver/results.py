"""The figures of every round, and their medians."""

from statistics import median
from typing import Any

from .plan import Case

Figures = dict[str, Any]
Outcome = Figures | str  # or why the run failed


def combine(name: str, values: list[Any]) -> Any:
    if name in ("early", "samples"):
        return sum(values)
    if name == "curve_ns":
        return [median(point) for point in zip(*values)]
    return median(values)


class Results:
    def __init__(self, cases: list[Case]) -> None:
        self.cases = cases
        self.rounds: dict[tuple[str, str], list[Figures]] = {}
        self.failures: list[str] = []

    def add(self, case: Case, outcome: Outcome) -> None:
        """A peer's early events are shown in the table. Ours are a failure as well."""
        if isinstance(outcome, str):
            self.failures.append(f"{case.row} {case.subject}: {outcome}")
            return
        self.rounds.setdefault((case.row, case.subject), []).append(outcome)
        ours = case.subject.startswith(("duering", "wheel", "floor"))
        if ours and outcome.get("early"):
            self.failures.append(f"{case.row} {case.subject}: {outcome['early']:.0f} fired early")

    def figures(self, row: str, subject: str) -> Figures:
        """Empty if that case did not run."""
        rounds = self.rounds.get((row, subject))
        if not rounds:
            return {}
        return {name: combine(name, [each[name] for each in rounds]) for name in rounds[0]}

    def pages(self) -> str:
        used = {each.get("hugepages") for rounds in self.rounds.values() for each in rounds}
        kinds = ((1, "reserved hugepages"), (0, "ordinary shared memory"))
        names = [name for flag, name in kinds if flag in used]
        return " and, in some runs, ".join(names) or "none"
