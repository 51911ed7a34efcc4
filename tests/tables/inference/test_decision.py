import pandas as pd

from pipelore.tables.table import read_table


def test_neither_a_column_nor_a_notice_holds_a_cell():
    frame = pd.DataFrame(
        {
            "salary": [*map(str, range(100, 139)), "ask Secret"],
            "code": [*map(str, range(100, 120)), *(f"Secret{n % 9}" for n in range(20))],
            "email": ["Secret@a.example", "secret@a.example", "secret@b.example", "x"] * 10,
            "alike": ["Secret", "Secret."] * 20,
            "born": ["13/04/85", "14/04/85"] * 20,
            "pay": ["85,085", "85,185"] * 20,
        }
    )
    table = read_table(frame, kinds={"pay": "numeric:point"})
    assert len(table.notices) == 5
    stored = repr([table.columns, table.notices]).lower()
    assert "secret" not in stored
    assert "85" not in stored
