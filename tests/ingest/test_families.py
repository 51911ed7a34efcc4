import math
from itertools import permutations
from pathlib import Path

import pytest

from pipelore.kg.location import open_store
from pipelore.kg.records import Batch, TableRecord
from tests.samples import task_record

FILES = {
    "by_name.csv": "task,model,auc\nCredit-G,a,0.5\nother,a,0.5\n",
    "by_id.csv": "task,model,auc\n31,a,0.5\n",
    "by_shape.csv": "task,model,auc\n1730,a,0.5\n31,a,0.5\n",
    "names.csv": "name,address\ncredit-g,openml.org/d/31\n",
    "shapes.csv": "id,NumberOfInstances,NumberOfFeatures,NumberOfClasses,MinorityClassSize\n"
    "1730,1000,2,2,300\n31,1000,2,2,301\n",
}
COMMANDS = (
    "by_name.csv --features names.csv",
    "by_id.csv --openml-ids",
    "by_shape.csv --features shapes.csv",
)
OWN = Batch(
    tables=[
        TableRecord(
            id="own", name="credit_g", family="german", rows=1000, columns={"a": "", "b": ""}
        )
    ],
    tasks=[
        task_record(
            "own",
            {
                "log_classes": round(math.log(2), 4),
                "log_rarest_class_rows": round(math.log(300), 4),
            },
            rows=1000,
        )
    ],
)


@pytest.mark.parametrize("order", list(permutations(COMMANDS))[::2])
@pytest.mark.parametrize("own_comes_before", [0, 2])
def test_one_data_set_is_one_family_in_any_order(pipelore, order, own_comes_before):
    for name, content in FILES.items():
        Path(name).write_text(content)
    with open_store() as store:
        for place, command in enumerate(order):
            if place == own_comes_before:
                store.write(OWN)
            assert pipelore(f"ingest runs {command} --no-starter").status == 0
        members = sorted(table.name for table in store.tables() if table.family == "german")
        assert members == ["1730", "31", "credit-g", "credit_g"]
        assert store.stats().families == 3


def test_earlier_results_join_the_family_of_a_later_run(pipelore):
    Path("results.csv").write_text("task,model,auc\ncustomers,a,0.5\n")
    pipelore("ingest runs results.csv --no-starter")
    pipelore("run customers.csv --target y --trials 1")
    counts = pipelore("stats --json").json
    assert (counts["tables"], counts["families"]) == (2, 1)
