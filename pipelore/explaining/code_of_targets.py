"""The best single pipeline of each of several targets, as one Python file."""

import ast
from collections.abc import Sequence
from typing import Any

import pandas as pd

from pipelore.explaining.code import Script, needs_of, script_of
from pipelore.explaining.literals import Writer
from pipelore.explaining.templates import block, template
from pipelore.kg.records import RunRecord
from pipelore.predictor.model_set import ModelSet
from pipelore.tasks.task import Task

_OF_ONE_TARGET = "pipeline.py.jinja"


def code_of_targets(runs: Sequence[tuple[RunRecord, Task]], model: ModelSet) -> str:
    """Each target's part of its own file goes into a function. What they share is written once."""
    scripts, writer = {task.target: script_of(run, task) for run, task in runs}, Writer()
    constants = [each.values["constants"] for each in scripts.values()]
    shared = {
        name: value
        for name, value in constants[0].items()
        if name in ("FEATURES", "GROUP", "TIME", "WEIGHT")
        and all(own.get(name) == value for own in constants)
    }
    pictures = dict.fromkeys(
        name for own in constants for name in ast.literal_eval(own.get("PICTURES", "[]"))
    )
    of_the_file = {"PICTURES": list(pictures)} if pictures else {}
    for name, value in (of_the_file | _outputs(model)).items():
        shared[name] = writer.write(value, used=len(f"{name} = "))
    needs = needs_of(runs[0][0], [*scripts.values(), Script({}, set(), {"types"})])
    used = {name: "" for own in constants for name in own}
    return template("pipelines.py.jinja").render(
        needs=block(_OF_ONE_TARGET, "needs", needs),
        shared=shared,
        pipelines=[
            {
                "target": repr(target),
                "constants": {n: v for n, v in each.values["constants"].items() if n not in shared},
                "functions": block(_OF_ONE_TARGET, "pipeline", each.values),
            }
            for target, each in scripts.items()
        ],
        reading=block(_OF_ONE_TARGET, "reading", {"constants": used}),
        joins=any(each.values["joins"] for each in scripts.values()),
        parts=needs["parts"],
    )


def _outputs(model: ModelSet) -> dict[str, Any]:
    """The columns that the file gives, and the values of the targets that have no pipeline."""
    row, constants, columns = pd.DataFrame(index=[0]), {}, list[tuple[str, str, int | None]]()
    for each in model.models:
        target, classes = each.record.target, each.record.classes
        if not each.record.members:
            constants[target] = each.predict(row).tolist()[0], each.estimate(row).tolist()[0]
        if classes and len(classes) != 2:
            columns += [(f"{target}={label}", target, at) for at, label in enumerate(classes)]
        else:
            columns.append((target, target, model.positives[target] if classes else None))
    return {"TARGETS": list(model.targets), "CONSTANTS": constants, "PROBABILITIES": columns}
