"""Match keys as users save them: `001` is `1`, `1.0` is `1`, and `ab` is `AB`."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.tables.inference.spelling import as_labels, as_text, matches
from pipelore.tables.inference.variants import label_key


def encoded_keys(values: pd.Series, is_exact: bool) -> tuple[np.ndarray, pa.Array]:
    """The distinct keys in one spelling each, after each row's place among them or else -1."""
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
