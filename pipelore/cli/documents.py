"""Results as JSON objects. Programs read these, so keys are only ever added."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelore.checks.findings import findings_of
from pipelore.metalearn.recommender import Briefing, Recommendation

if TYPE_CHECKING:
    from pipelore.executor.run import Result


def of_recommendations(
    briefing: Briefing, recommendations: Sequence[Recommendation]
) -> dict[str, Any]:
    return _of_task(briefing) | {
        "past_tasks": briefing.adviser.neighbours,
        "recommendations": [
            {
                "pipeline": each.pipeline,
                "description": each.description,
                "algorithm": each.algorithm,
                "expected_seconds": each.expected_seconds,
                "failure_chance": each.failure_chance,
                "evidence": [asdict(evidence) for evidence in each.evidence],
            }
            for each in recommendations
        ],
    }


def of_run(result: "Result", folder: Path) -> dict[str, Any]:
    return _of_task(result.briefing) | {
        "run": result.record.id,
        "score": result.record.score,
        "model": str(folder),
        "decisions": result.record.decisions,
        "trials": result.leaderboard(),
    }


def _of_task(briefing: Briefing) -> dict[str, Any]:
    task = briefing.task
    return {
        "task": {
            "id": task.id,
            "name": task.name,
            "target": task.target,
            "problem": task.problem,
            "metric": task.metric.name,
            "positive": task.classes[task.truth.positive] if task.problem == "binary" else None,
            "rows": task.rows,
            "columns": briefing.table.columns,
            "features": list(briefing.record.features),
            "family": briefing.table.family,
            "patterns": briefing.record.patterns,
        },
        "notices": task.notices,
        "findings": [asdict(finding) for finding in findings_of(task)],
    }
