"""Draw an evaluation's regret against picks and against CPU seconds."""

from pathlib import Path

from matplotlib.figure import Figure

from pipelore.errors import PipeloreError
from pipelore.metalearn.evaluation.measures import PICKS, SECONDS
from pipelore.metalearn.evaluation.scorecard import Scorecard

_SHARED = ("Trees on the profile", "Nearest tasks", "Single best", "Random order")
_PANELS = (
    ("Picks", PICKS, "regret at {}", ("Pipelore", "Greedy portfolio", *_SHARED)),
    (
        "CPU seconds, probes included",
        SECONDS,
        "regret at {} s",
        ("Pipelore, by cost", "Greedy portfolio", *_SHARED, "Greedy portfolio, by cost"),
    ),
)


def draw_curves(card: Scorecard, path: Path) -> None:
    drawn = [panel for panel in _PANELS if card.methods.keys() >= set(panel[-1])]
    figure = Figure(figsize=(5.5 * len(drawn), 4.2), layout="constrained")
    [panels] = figure.subplots(1, len(drawn), sharey=True, squeeze=False)
    for axes, (label, marks, measure, methods) in zip(panels, drawn, strict=True):
        for place, method in enumerate(methods):
            points = [card.methods[method][measure.format(mark)] for mark in marks]
            values, lows, highs = zip(*filter(None, points), strict=True)
            axes.plot(marks, values, label=method, linewidth=2.6 if place == 0 else 1.3)
            if place < 2:
                axes.fill_between(marks, lows, highs, alpha=0.15, linewidth=0)
        axes.set(xlabel=label, ylim=(0, 1), xscale="log" if marks is SECONDS else "linear")
        axes.set_xticks(marks, list(map(str, marks)))
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    panels[0].set_ylabel("Regret (0 is the best pipeline, 1 the median)")
    figure.suptitle(f"{card.tasks:,} tasks in {card.families:,} held-out families")
    try:
        figure.savefig(path, dpi=110)
    except OSError as error:
        raise PipeloreError(f"Cannot write {path}: {error.strerror}.") from error
