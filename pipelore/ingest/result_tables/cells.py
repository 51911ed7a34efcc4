"""Read the columns of a table of results or of meta-features, as labels or as numbers."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.kg.matching.aliases import bare
from pipelore.tables.columns import DELIMITER
from pipelore.tables.inference.notation import Conventions, Reading, read_quantity
from pipelore.tables.inference.spelling import as_labels, as_text, is_written, matches
from pipelore.tables.io.files import File
from pipelore.tables.names import clean_names, locate
from pipelore.tables.table import column_position, read_cells
from pipelore.tables.text_dtype import TEXT_DTYPE

_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
_COUNT_OR_SHARE = re.compile(r"(max_(features|samples)|min_samples_\w+|n_components|min_df)$")


class Cells:
    def __init__(
        self,
        file: File,
        sheet: str | None = None,
        *,
        encoding: str | None = None,
        header_rows: int | None = None,
    ) -> None:
        self.file = file.name
        self.notices: list[str] = []
        self.frame = read_cells(
            file,
            sheet=sheet,
            encoding=encoding,
            header_rows=header_rows,
            on_notice=self.notices.append,
        )
        self.names: list[str] = self.frame.columns.tolist()
        self._habits = Conventions(self.frame, self.frame.attrs.get(DELIMITER))

    def all_notices(self) -> list[str]:
        """The notices, each with the file's name, for a file that is read beside another."""
        return [f"{self.file}: {notice}" for notice in self.notices]

    def column(self, name: str) -> str:
        return self.names[column_position(name, self.names)]

    def has(self, name: str) -> bool:
        return locate(clean_names([name]), self.names) != [None]

    def first_of(self, spellings: Iterable[str]) -> str | None:
        by_spelling = {bare(name): name for name in reversed(self.names)}
        return next((by_spelling[each] for each in spellings if each in by_spelling), None)

    def labels(self, name: str) -> pd.Categorical:
        """The cells as trimmed text, with "" for an empty one."""
        encoded = as_labels(as_text(self.frame[name])).fill_null("").dictionary_encode()
        return pd.Categorical.from_codes(encoded.indices.to_numpy(), encoded.dictionary.to_pylist())

    def keys(self, name: str) -> pd.Categorical:
        labels = self.labels(name)
        return pd.Categorical(list(map(key_of, labels.categories)))[labels.codes]

    def numbers(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The values, and which cells hold something else than a number or nothing."""
        cells, reading = self.frame[name], self._reading(name)
        values = reading.values
        if is_written(cells):
            values = np.where(matches(as_text(cells), ".*%"), values / 100, values)
        return values, reading.unread

    def scores(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Like `numbers`, for a column of an export."""
        self._unescape(name)
        return self.numbers(name)

    def settings(self, name: str) -> list[str]:
        """The cells as Python would write them, with "" for an empty one.

        Unlike labels they keep 1.0 apart from 1, since the first is a share and the second a count.
        """
        self._unescape(name)
        has_commas = self.frame.attrs.get(DELIMITER) != ","
        written = as_text(self.frame[name]).fill_null("").to_pylist()
        spelled = {text: _as_in_python(text, has_commas) for text in set(written)}
        if _COUNT_OR_SHARE.search(name):
            numbers = [float(text) for text in spelled.values() if _NUMBER.fullmatch(text)]
            for text in (text for text in spelled if spelled[text] in ("1", "1.0")):
                # pandas writes the counts in a column with gaps as 1.0, and a spreadsheet 1.0 as 1.
                if all(each.is_integer() for each in numbers) and max(numbers) > 1:
                    spelled[text] = "1"
                elif max(numbers) == 1 and "max_" in name and not self._keeps_points:
                    spelled[text] = "1.0"
        return [spelled[text] for text in written]

    def add(self, name: str, label: str) -> None:
        """Add a column that has one label in every row."""
        self.frame[name] = pd.Series(label, self.frame.index, TEXT_DTYPE)
        self.names.append(name)

    def seconds(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Like `numbers`, in seconds. The reader gives a duration such as `0:01:30` in hours."""
        reading = self._reading(name)
        is_in_hours = reading.notation == "clock" or self.frame[name].dtype.kind == "m"
        return reading.values * (3_600 if is_in_hours else 1), reading.unread

    def rows_where(self, name: str, values: Iterable[str]) -> np.ndarray:
        return self.keys(name).isin(list(map(key_of, values)))

    @cached_property
    def _keeps_points(self) -> bool:
        """Whether any whole number is written like 4.0, which a spreadsheet would not do."""
        return any(matches(as_text(cells), r"\d+[.,]0").any() for _, cells in self.frame.items())

    def _unescape(self, name: str) -> None:
        """Remove the quote that MLflow's browser puts before a minus sign, for spreadsheets."""
        if is_written(cells := self.frame[name]) and matches(as_text(cells), "'-.*").any():
            self.frame[name] = cells.str.replace(r"^\s*'-", "-", regex=True)

    def _reading(self, name: str) -> Reading:
        cells = self.frame[name]
        reading = read_quantity(cells, "numeric", self._habits)
        if not reading.is_settled:
            raise PipeloreError(
                f"Column {name!r} of {self.file} has {cells.iloc[reading.disputed_row]!r} in row "
                f"{reading.disputed_row + 1}, which can be read with a decimal point or a decimal "
                "comma. Save the file with commas between the cells and decimal points."
            )
        return reading


def _as_in_python(text: str, has_decimal_commas: bool) -> str:
    if has_decimal_commas and _NUMBER.fullmatch(pointed := text.replace(",", ".")):
        return pointed
    return {"TRUE": "True", "FALSE": "False"}.get(text, text)


def key_of(label: str) -> str:
    """Normalise a label, because a spreadsheet changes `True` to `TRUE` and `00031` to `31`."""
    label = label.strip()
    return (label.lstrip("0") or "0") if label.isdecimal() else label.casefold()
