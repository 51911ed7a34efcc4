"""Read the sample submission as it is written, or make one where the folder has none."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipelore.competitions.cells import Cells, find_name, is_unique, names_in, naming
from pipelore.competitions.competition import ObstacleError
from pipelore.competitions.contents import Entry
from pipelore.competitions.submission import Layout
from pipelore.errors import listed
from pipelore.tables.inference.roles import is_named_like_key
from pipelore.tables.io.files import read_file
from pipelore.tables.io.sheet import ReadOptions, Sheet
from pipelore.tables.io.writing import as_written
from pipelore.tables.names import clean_names, is_unnamed
from pipelore.tables.text_dtype import TEXT_DTYPE

_MOST_EXAMPLES = 10
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


@dataclass(frozen=True, eq=False)
class Sample:
    cells: Cells  # text under cleaned names, without unnamed columns that say nothing
    written: pd.DataFrame  # with those
    header: tuple[str, ...] | None  # as it is written
    encoding: str = "utf-8"

    @property
    def is_short(self) -> bool:
        """Whether its rows are so few that they may be mere examples."""
        return len(self.written) <= _MOST_EXAMPLES

    def layout(self, predicted: Sequence[str]) -> Layout:
        """How a submission with these predicted columns is to be written."""
        frame, delimiter = self.written, self.cells.delimiter
        delimiter = delimiter if delimiter and delimiter in "\t;|," else ","
        first = frame[list(predicted)].head(100).to_numpy().ravel()
        has_commas = delimiter != "," and any(map(_DECIMAL_COMMA.fullmatch, first))
        kept = {at: frame[name] for at, name in enumerate(frame.columns) if name not in predicted}
        return Layout(
            header=self.header,
            width=frame.shape[1],
            rows=len(frame),
            copied=kept,
            delimiter=delimiter,
            decimal="," if has_commas else ".",
            encoding=self.encoding,
        )


def choose_sample(tables: Sequence[Entry]) -> Entry | None:
    """The table that is most surely named as a sample submission."""
    ranks = {each: (each.sample_rank, len(each.place.parts)) for each in tables}
    named = [each for each in tables if each.sample_rank is not None]
    best = [each for each in named if ranks[each] == min(ranks[other] for other in named)]
    if len(best) > 1:
        plain = [e for e in best if e.words in (["sample", "submission"], ["submission"])]
        if len(plain) != 1:
            raise ObstacleError(
                f"Each of {listed(list(map(str, best)))} may be the sample submission. Name one "
                "with --sample."
            )
        return plain[0]
    return best[0] if best else None


def read_sample(entry: Entry, encoding: str | None, known: Collection[str]) -> Sample:
    """`known` are the other tables' columns, of which a header is likely to have one."""

    def read(header_rows: int | None) -> Sheet:
        with naming(entry):
            [sheet] = read_file(
                entry.path, ReadOptions(encoding=encoding, header_rows=header_rows), []
            )
        return sheet

    # A header such as `id,0,1` looks like data, and a first row of data may look like units.
    sheet = read(1)
    names = clean_names(sheet.cells.columns)
    is_known = any(is_named_like_key(name) or find_name(name, list(known)) for name in names[:2])
    has_header = (is_known and not _is_in_pattern(sheet)) or not read(None).lacks_header
    sheet = sheet if has_header else read(0)
    names = clean_names(sheet.cells.columns)
    text = [as_written(sheet.cells.iloc[:, at]).fillna("") for at in range(len(names))]
    frame = pd.DataFrame(dict(zip(names, text, strict=True))).reset_index(drop=True)
    header = tuple(map(str, sheet.cells.columns)) if has_header else None
    spacers = [name for name in names[1:] if is_unnamed(name) and (frame[name] == "").all()]
    if is_unnamed(names[0]) and len(names) > 2 and is_named_like_key(names[1]):
        spacers.append(names[0])  # the row numbers that pandas saves
    cells = Cells(str(entry), frame.drop(columns=spacers), sheet.delimiter, entry)
    return Sample(cells, frame, header, sheet.encoding)


def completed(sample: Sample, test: Cells) -> Sample | None:
    """The sample with a row for each test row, if it has under half of them and starts with ids."""
    names, count = sample.cells.names, len(test.frame)
    if 2 * len(sample.written) >= count or list(sample.written) != names:
        return None
    for width in range(1, len(names)):
        ids = names_in(names[:width], test.names)
        if len(ids) == width and is_unique(test.frame[list(ids.values())]):
            rest = {name: np.resize(sample.written[name].tolist() or "", count) for name in names}
            made = {name: as_written(test.frame[own]).fillna("") for name, own in ids.items()}
            frame = pd.DataFrame(rest | made, dtype=TEXT_DTYPE)
            return replace(sample, cells=sample.cells.with_frame(frame), written=frame)
    return None


def made_sample(ids: pd.DataFrame, predicted: Sequence[str] = ()) -> Sample:
    """A sample with these ids, and empty columns to predict."""
    columns = {name: as_written(column).fillna("") for name, column in ids.items()}
    frame = pd.DataFrame(columns, index=ids.index).assign(**dict.fromkeys(predicted, ""))
    return Sample(Cells("the submission", frame), frame, tuple(frame.columns))


def _is_in_pattern(sheet: Sheet) -> bool:
    """Whether the first name is the first id but for its digits, as `id_0` is beside `id_1`."""
    first = [sheet.cells.columns[0], *sheet.cells.iloc[:1, 0]]
    return len(first) == 2 and len({re.sub(r"\d+", "0", str(cell)) for cell in first}) == 1
