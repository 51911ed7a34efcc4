"""The dtype of all text columns, the same under pandas 2 and 3."""

import numpy as np
import pandas as pd

# Arrow strings with NaN for a missing cell, which pandas 3 calls "str". Never write that name:
# pandas 2 takes it for Python's `str`, and turns a missing cell into the text "nan".
TEXT_DTYPE = (
    pd.StringDtype("pyarrow_numpy")
    if pd.__version__.startswith("2.2.")
    else pd.StringDtype("pyarrow", na_value=np.nan)
)
