"""The table that judges whole runs on the rich sets against their targets."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.ledger import Ledger

_CLEARLY_WORSE = 1.02


class System(NamedTuple):
    label: str
    budgets: Mapping[str, int | None]  # by kind of set; None if it has no time limit

    def named(self, kind: str) -> str:
        return f"{self.label}, {self.budgets[kind]} s" if self.budgets[kind] else self.label


class Target(NamedTuple):
    kind: str
    ours: str
    rival: str
    better: float | None = None  # the least share of sets
    ratio: float | None = None  # the highest geometric mean of our loss over theirs
    worse: float | None = None  # the largest share of sets on which ours is clearly worse

    def paired(self, rows: pd.DataFrame, field: str) -> tuple[pd.Series, pd.Series]:
        """Our values and the rival's, on the sets that both were given."""
        own = rows[rows.kind == self.kind].set_index("task")
        ours, theirs = (own[field][own.system == s].astype(float) for s in (self.ours, self.rival))
        return ours.align(theirs, join="inner")


def standings(
    targets: Iterable[Target], systems: Mapping[str, System], rows: pd.DataFrame
) -> Iterator[str]:
    yield "| Sets | Against | Better on | Loss ratio, geometric mean | Over 2% worse on | Target |"
    yield "|---" * 6 + "|"
    yield from filter(None, (standing(target, systems, rows) for target in targets))


def standing(target: Target, systems: Mapping[str, System], rows: pd.DataFrame) -> str | None:
    """A row of the table. Where either side has no result, ours counts as clearly worse."""
    ours, theirs = target.paired(rows, "loss")
    if ours.empty:
        return None
    ratios = (ours / theirs).mask(ours == theirs, 1.0)
    better, worse = ratios < 1, ~(ratios <= _CLEARLY_WORSE)
    # A loss of zero, as a perfect ROC AUC gives, has no place in a geometric mean.
    mean = np.exp(np.log(ratios[ratios.between(0, math.inf, "neither")]).mean())
    aims = []
    if target.better:
        aims.append((f"better on {target.better:.0%}", better.mean() >= target.better))
    if target.ratio:
        aims.append((f"ratio {target.ratio}", mean <= target.ratio))
    if target.worse:
        aims.append((f"worse on {target.worse:.0%}", worse.mean() <= target.worse))
    cells = (
        f"{len(ratios)} {target.kind}, {systems[target.ours].budgets[target.kind]} s",
        systems[target.rival].named(target.kind),
        f"{better.sum()}, or {better.mean():.0%}",
        f"{mean:.3f}",
        f"{worse.sum()}, or {worse.mean():.0%}",
        "; ".join(f"{aim}: {'met' if is_met else 'missed'}" for aim, is_met in aims),
    )
    return f"| {' | '.join(cells)} |"


def wall_times(systems: Mapping[str, System], rows: pd.DataFrame) -> Iterator[str]:
    """A table of the systems' times and trials, and then a line for each failure."""
    rows = rows.reindex(columns=rows.columns.union(["seconds", "trials", "fallback", "deriving"]))
    yield "\n| System | Sets | Wall time | Longest | Trials |\n" + "|---" * 5 + "|"
    for (kind, system), own in rows.groupby(["kind", "system"], sort=False):
        seconds, trials = own.seconds + own.deriving.fillna(0), own.trials.dropna()
        yield (
            f"| {systems[system].named(kind)} | {len(own)} {kind} | {seconds.median():.0f} s "
            f"| {seconds.max():.0f} s | {f'{trials.median():.0f}' if len(trials) else ''} |"
        )
    yield ""
    for row in rows[rows.loss.isna() | rows.fallback.notna()].itertuples():
        event = "no result" if pd.isna(row.loss) else f"fell back on {row.fallback}"
        yield f"{systems[row.system].named(row.kind)} on {row.task}: {event}"


def print_results(
    ledgers: Mapping[str, Ledger],
    report: Callable[[pd.DataFrame], Iterable[str]],
    *,
    with_losses: bool,
) -> None:
    """Print the `report` on all systems' results so far, if there are any."""
    rows = pd.DataFrame([row | {"system": s} for s, each in ledgers.items() for row in each.rows])
    if len(rows):
        print("\n".join(report(rows)))
        if with_losses:
            print(rows.pivot_table("loss", ["kind", "task"], "system").to_string())
