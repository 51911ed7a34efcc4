from contextlib import nullcontext

import pytest

import pipelore
from tests.ingest.code.samples import IMPORTS, loans, notebook


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "work.ipynb"
    code = "df['r'] = df.debt / (df.wages + df.rent + df.tips)\nLogisticRegression(C=2).fit(X, y)"
    path.write_text(notebook(IMPORTS, code, "SVC(C=best)"), "utf-8")
    return path


@pytest.mark.slow
def test_code_is_measured_on_a_frame(path, pool, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda *_: nullcontext(pool))
    with pytest.warns(UserWarning, match="1 pipeline cannot run here|The target is|Measuring"):
        recorded = pipelore.record_code(str(path), loans(), drop="client", starter=False)
    [file] = recorded.files
    assert [each.helped for each in file.features] == [True]
    assert recorded.comparison.pipelines[0].pipeline == file.pipelines[0].pipeline
    assert "The setting C of SVC" in recorded.cannot_run[0].reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "bad"}, "`target` is for `table`"),
        ({"paths": 3}, "`paths` must be"),
        ({"paths": []}, "There is no .ipynb"),
    ],
)
def test_a_mistake_is_worded_for_python(path, arguments, message):
    with pytest.raises(pipelore.PipeloreError, match=message):
        pipelore.record_code(**{"paths": path} | arguments)
