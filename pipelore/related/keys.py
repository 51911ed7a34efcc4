"""Match keys as users save them: `001` is `1`, `1.0` is `1`, and `ab` is `AB`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.tables.inference.spelling import as_labels, as_text, matches
from pipelore.tables.inference.variants import label_key
from pipelore.tables.io.pictures import holds_pictures

BETWEEN_PARTS = "\x01"  # of a compound key


def encoded_keys(values: pd.Series, is_exact: bool) -> tuple[np.ndarray, pa.Array]:
    """The distinct keys in one spelling each, after each row's place among them or else -1."""
    if holds_pictures(values):  # tables are linked by the files' names, and not by their bytes
        values = values.map(lambda picture: picture.name, na_action="ignore")
    codes, found = pd.factorize(values)
    distinct = pd.Series(found)
    if distinct.dtype.kind == "f" and ((distinct % 1 == 0) & (distinct.abs() < 2**53)).all():
        return codes, as_text(distinct.astype(np.int64))
    text = as_labels(as_text(distinct))
    if not is_exact:
        text = pc.replace_substring_regex(text, r"^0*(\d+?)(?:\.0+)?$", r"\1")
        if matches(text, "[!-~]*").all():
            text = pc.ascii_lower(text)
        else:
            text = pa.array([each and label_key(each) for each in text.to_pylist()], text.type)
    encoded = text.dictionary_encode()
    return np.append(encoded.indices.fill_null(-1).to_numpy(), -1)[codes], encoded.dictionary


class KeyIndex:
    """Numbers the keys of one column, and finds them in others."""

    def __init__(self, values: pd.Series, is_exact: bool) -> None:
        self.codes, keys = encoded_keys(values, is_exact)
        self._keys = pd.Index(keys.to_numpy(zero_copy_only=False), dtype=object)
        self._is_exact, self.size = is_exact, len(keys)

    def find(self, values: pd.Series) -> np.ndarray:
        """Each value's number, or -1 if it is missing or unknown."""
        codes, keys = encoded_keys(values, self._is_exact)
        wanted = pd.Index(keys.to_numpy(zero_copy_only=False), dtype=object)
        return np.append(self._keys.get_indexer(wanted), -1)[codes]


@dataclass(frozen=True)
class CompoundKey:
    """Several columns that are one key together, such as a store and a day."""

    name: str
    parts: tuple[str, ...]
    are_exact: tuple[bool, ...]

    def values(self, frame: pd.DataFrame) -> pd.Series:
        """Each row's parts as one text, which is missing if any of them is."""
        spelt = []
        for name, is_exact in zip(self.parts, self.are_exact, strict=True):
            codes, keys = encoded_keys(frame[name], is_exact)
            spelt.append(keys.cast(pa.large_string()).take(pa.array(codes, mask=codes < 0)))
        joined = pc.binary_join_element_wise(*spelt, pa.scalar(BETWEEN_PARTS, pa.large_string()))
        return joined.dictionary_encode().to_pandas().set_axis(frame.index)
