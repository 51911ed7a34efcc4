"""Turn a description's constraints into a run's options. What the user has set prevails."""

from dataclasses import replace

from pipelore.descriptions.reading import read_constraints
from pipelore.executor.options import RunOptions

EXPLAINABLE_ALGORITHMS = ("linear",)


def described_run(options: RunOptions, text: str) -> tuple[RunOptions, tuple[str, ...]]:
    """The options with the text's budget, latency and explainability, and the reasons."""
    asked, notices = read_constraints(text), []
    if options.budget is None and options.trials is None:
        options = replace(options, budget=asked.budget)
        notices += [asked.reasons[key] for key in ("budget", "unclear") if key in asked.reasons]
    if asked.max_latency and options.max_latency is None:
        options = replace(options, max_latency=asked.max_latency)
        notices.append(asked.reasons["max_latency"])
    if asked.explainable:
        restrictions, effect = options.restrictions, "So it is one pipeline, as with --single."
        has_chosen = restrictions.only or options.pipelines or options.first or options.estimators
        if not has_chosen and restrictions.allowed_algorithms() >= {*EXPLAINABLE_ALGORITHMS}:
            restrictions = replace(restrictions, only=EXPLAINABLE_ALGORITHMS)
            effect = "So it is one linear model, as with --single and --only linear."
        options = replace(options, single=True, restrictions=restrictions)
        notices.append(f"{asked.reasons['explainable']} {effect}")
    return options, tuple(notices)
