"""The commands that train and judge the networks."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelore.cli.options import PATH, common_options, graph_from, seed_option
from pipelore.cli.outputs import graph_files, protect
from pipelore.cli.terminal import note, progress_bar, show, show_json
from pipelore.errors import PipeloreError, require_extra

if TYPE_CHECKING:
    from pipelore.kg.store import Store
    from pipelore.metalearn.evaluation.measures import MeanWithInterval
    from pipelore.metalearn.evaluation.scorecard import Scorecard
    from pipelore.metalearn.versions import VersionSummary

_COLUMNS = {
    "regret at 1": "Regret at 1",
    "regret at 3": "at 3",
    "regret at 5": "at 5",
    "regret at 10": "at 10",
    "near best in 5": "Near best in 5",
    "within 2% in 5": "Within 2% in 5",
    "loss at 1": "Loss of the first pick",
    "regret at 2 s": "Regret at 2 s",
    "regret at 10 s": "at 10 s",
    "seconds to near best": "Seconds to near best",
}
_PICTURES = (".png", ".svg", ".pdf")


@click.command()
@click.option("--list", "only_list", is_flag=True, help="List the versions, and train none.")
@click.option("--list-features", is_flag=True, help="Likewise, for the feature network.")
@click.option("--rollback", is_flag=True, help="Undo the last promotion.")
@click.option("--use", metavar="VERSION", help="Use this version, whatever its scores.")
@seed_option
@common_options
def learn(rollback: bool, use: str | None, seed: int, as_json: bool, **given: Any) -> None:
    """Train the networks on the graph, and use each if it is no worse on held-out families."""
    from pipelore.metalearn import versions

    others = [given["only_list"], given["list_features"], rollback, use is not None]
    if sum(others) > 1:
        raise PipeloreError("Give only one of --list, --list-features, --rollback and --use.")
    if not any(others):
        require_extra("train")
    verdict = {}
    with graph_from(given) as store:
        if not any(others):
            verdict = _train(store, seed)
        elif rollback or use is not None:
            before = versions.ids_in_use(store)
            if use is None:
                versions.roll_back(store)
            else:
                versions.use_version(store, use)
            for network, id in versions.ids_in_use(store).items():
                if id != before[network]:
                    note(f"The {network.name} is now version {id}, and was {before[network]}.")
        of_pipelines = versions.version_summaries(store)
        of_features = versions.version_summaries(store, versions.FEATURE_NETWORK)
    if as_json:
        listed = {"versions": of_pipelines, "feature_versions": of_features}
        show_json(verdict | {key: list(map(asdict, each)) for key, each in listed.items()})
    else:
        show(map(_version_line, of_features if given["list_features"] else of_pipelines))


@click.command()
@click.option("--folds", type=click.IntRange(min=2), default=5, help="Of families. Default: 5.")
@click.option("--given-folds", is_flag=True, help="Use an ASlib scenario's own folds of tasks.")
@click.option("--tuning", is_flag=True, help="Judge on the families set aside for tuning.")
@click.option(
    "--out",
    metavar="FILE.png",
    type=PATH,
    default="pipelore-evaluation.png",
    help="For the curves. Default: pipelore-evaluation.png.",
)
@seed_option
@common_options
def evaluate(tuning: bool, out: Path, seed: int, as_json: bool, **given: Any) -> None:
    """Compare the learner with baselines on held-out families, and draw the curves."""
    require_extra("train")
    if out.suffix.lower() not in _PICTURES or not out.parent.is_dir():
        raise PipeloreError(f"--out must be a {', '.join(_PICTURES)} file in an existing folder.")
    protect(graph_files(given["graph"]), out)
    from pipelore.metalearn.data.meta_dataset import read_meta_dataset
    from pipelore.metalearn.evaluation import held_out
    from pipelore.metalearn.evaluation.curves import draw_curves
    from pipelore.metalearn.evaluation.scorecard import scorecards

    with graph_from(given) as store:
        meta_dataset = read_meta_dataset(store)
    folds = None if given["given_folds"] else given["folds"]
    with progress_bar("Evaluating") as on_progress:
        scores = held_out.evaluate(
            meta_dataset, folds=folds, tuning=tuning, seed=seed, on_progress=on_progress
        )
    cards = scorecards(scores)
    if as_json:
        show_json(_keyed({name: asdict(card) for name, card in cards.items()}))
    else:
        show(line for name, card in cards.items() for line in _card_lines(name, card))
    draw_curves(next(iter(cards.values())), out)
    note(f"Drew the curves in {out}.")


def _train(store: "Store", seed: int) -> dict[str, Any]:
    from pipelore.metalearn import learning

    note("Training. This takes a few minutes.")
    promotions = learning.learn(store, seed)
    headings = "Version", "The feature network's version"
    for heading, (version, is_promoted, reason) in zip(headings, promotions, strict=True):
        verdict = "is promoted" if is_promoted else "is not promoted"
        note(f"{heading} {version.id} {verdict}. {reason}" if version else reason)
    return promotions.as_document()


def _keyed(figures: Any) -> Any:
    """Convert figures for JSON: captions to keys such as `regret_at_1`, named tuples to dicts."""
    if isinstance(figures, dict):
        return {
            "_".join(re.findall(r"\w+", caption.lower().replace(",", ""))): _keyed(each)
            for caption, each in figures.items()
        }
    return figures._asdict() if hasattr(figures, "_asdict") else figures


def _version_line(version: "VersionSummary") -> str:
    facts = [f"{version.tasks:,} tasks"]
    if scores := version.scores:
        facts.append(f"regret {scores['regret']:.3f} (portfolio {scores['portfolio_regret']:.3f})")
    facts += ["in use"] * version.in_use + ["stale"] * version.stale
    return f"{version.id}  {version.created}  {', '.join(facts)}"


def _card_lines(name: str, card: "Scorecard") -> Iterator[str]:
    """Markdown tables, padded so that they also read well in a terminal."""
    yield f"{name}: {card.tasks:,} in {card.families:,} families, with 95% intervals"
    measures = [measure for measure in _COLUMNS if measure in card.methods["Pipelore"]]
    for part in (measures[:4], measures[4:]):
        rows = [
            [method, *(_figure(row[m], 4 if m == "loss at 1" else 2) for m in part)]
            for method, row in card.methods.items()
        ]
        yield from _table(["Method", *map(_COLUMNS.__getitem__, part)], rows)
    rows = [[what, _figure(figure)] for what, figure in card.comparisons.items()]
    yield from _table(["Pipelore", "Figure"], rows)
    yield ""


def _table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    yield ""
    for row in (header, ["-" * width for width in widths], *rows):
        yield f"| {' | '.join(map(str.ljust, row, widths))} |"


def _figure(figure: "MeanWithInterval | None", digits: int = 2) -> str:
    return "{1:.{0}f} ({2:.{0}f}-{3:.{0}f})".format(digits, *figure) if figure else "undefined"
