import pytest

from pipelore.api.forms import IngestionFields, RunFields
from pipelore.errors import PipeloreError


@pytest.mark.parametrize(("given", "targets"), [("a", ("a",)), (["a", "", "b"], ("a", "b"))])
def test_the_target_is_a_field_that_repeats(given, targets):
    assert RunFields(target=given).task_options().targets == targets


def test_a_description_is_text_even_if_it_names_a_file():
    assert RunFields(describe=__file__).task_options().describe == __file__


def test_ingestion_takes_one_target():
    assert IngestionFields(format="runs", target=["a"]).table_options(None)["target"] == "a"
    with pytest.raises(PipeloreError, match="takes one --target"):
        IngestionFields(format="runs", target=["a", "b"]).table_options(None)
