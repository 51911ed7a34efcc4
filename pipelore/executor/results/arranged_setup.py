"""Add to a run's setup what `--test` changed, so that a rerun needs no test file."""

from os import PathLike
from pathlib import Path

from msgspec import structs

from pipelore.executor.plan import Plan
from pipelore.kg.records import RunRecord
from pipelore.paths import expanded
from pipelore.tables.io.files import spelt
from pipelore.tables.io.unpacking import STANDARD_INPUT


def with_arrangement(record: RunRecord, plan: Plan) -> RunRecord:
    """`record`, in which a time or a group that the test rows called for is not the user's."""
    earlier = plan.options.earlier.get(plan.task.target)  # a refit keeps that run's
    arrangement = earlier.run.setup.arrangement if earlier and earlier.run.setup else None
    arrangement = plan.test.comparison.arrangement if plan.test else arrangement
    if arrangement is None or (setup := record.setup) is None:
        return record
    file, open_roles = plan.options.test, plan.test.open_roles if plan.test else ()
    options = {name: each for name, each in setup.options.items() if name not in open_roles}
    is_kept = not plan.options.has_temporary_files
    if is_kept and isinstance(file, str | PathLike) and Path(file) != STANDARD_INPUT:
        options["test"] = spelt(expanded(file).absolute())
    if arrangement.time or arrangement.key:
        setup = structs.replace(setup, group=None, time=None)
    setup = structs.replace(setup, arrangement=arrangement, options=options)
    return structs.replace(record, setup=setup)
