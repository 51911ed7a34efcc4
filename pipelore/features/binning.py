"""Cut a column into bins of about equal size, as histogram boosting does."""

import numpy as np

BINS = 32  # and one more for missing values
_ROWS_FOR_EDGES = 512


def bins_of(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each value's bin among the quantiles of `reference`, or `BINS` if it is missing."""
    sample = np.sort(reference[:: 1 + len(reference) // _ROWS_FOR_EDGES])
    sample = sample[: np.searchsorted(sample, np.nan)]
    edges = sample[np.arange(1, BINS) * len(sample) // BINS] if len(sample) else sample
    bins = np.searchsorted(edges, values, side="right")
    bins[np.isnan(values)] = BINS
    return bins
