import pytest

from pipelore.descriptions.files import MOST_BYTES, description_text, text_or_file
from pipelore.descriptions.reading import MOST_CHARACTERS, read_description
from pipelore.errors import PipeloreError, TooLargeError

MARKDOWN = """# Café queues

Our first model was scored by RMSE.

## Evaluation

Entries are scored on the mean absolute
percentage error.

## Submission

```
visit,wait
1,3
```
"""
UNDERLINED = MARKDOWN.replace("## Evaluation", "Evaluation\n----------")
PLAIN = MARKDOWN.replace("## ", "").replace("# ", "").replace("```\n", "")
HTML = """<!DOCTYPE html><html><head><script>"Entries are scored on AUC."</script></head><body>
<h1>Caf&eacute; queues</h1><p>Our first model was scored by RMSE.</p><h2>
<span>Evaluation</span></h2><!-- Entries are scored
on F1. --><p>Entries are
scored on the <del>R2</del> <a href="x">mean absolute</a>
percentage&nbsp;error.</p><h2>Submission</h2><pre><code>visit,wait<br>1,3</code></pre></body></html>"""


@pytest.mark.parametrize("text", [MARKDOWN, UNDERLINED, PLAIN, HTML], ids=range(4))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_saved_form_reads_alike(tmp_path, text, encoding):
    (file := tmp_path / "task").write_text(text, encoding, newline="\r\n")
    assert "Café queues" in description_text(file)
    for read in map(read_description, (description_text(file), text)):
        assert (read.metric, read.id, read.targets) == ("mape", "visit", ("wait",))


def test_a_file_that_is_no_description_is_refused(tmp_path):
    (file := tmp_path / "task.md").write_bytes(b"%PDF-1.4")
    with pytest.raises(PipeloreError, match="not Markdown, text or HTML"):
        description_text(file)
    file.write_bytes(b"a" * (MOST_BYTES + 1))
    with pytest.raises(TooLargeError):
        description_text(file)
    with pytest.raises(TooLargeError, match="the limit is"):
        read_description("a" * (MOST_CHARACTERS + 1))


def test_a_sentence_is_told_from_a_files_name(tmp_path):
    (file := tmp_path / "my task").write_text("predict churn")
    assert text_or_file(str(file)) == "predict churn"
    assert text_or_file("predict churn " * 100) == "predict churn " * 100
    with pytest.raises(PipeloreError, match="Cannot read 'missing"):
        text_or_file("missing.md")


def test_control_characters_do_not_reach_a_reason():
    assert "\x1b" not in "".join(read_description("\x1b[2J predict churn by F1").reasons.values())
