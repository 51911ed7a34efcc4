import numpy as np
import pandas as pd

from pipelore.kg.pipeline_records import operator_records, pipeline_record
from pipelore.kg.records import Batch
from pipelore.pipelines.catalog import REFERENCE


def store_enriched_reference(store):
    """As an earlier run would have, so that a test can screen features in a single trial."""
    records = [pipeline_record(REFERENCE.enriched)]
    store.write(Batch(operators=operator_records(records), pipelines=records))


def shipments(seed=0, rows=400):
    """The target `y` follows from the days between two dates, which trees can hardly find."""
    random = np.random.default_rng(seed)
    sent = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(2_000, size=rows), "D")
    days = random.integers(1, 30, size=rows)
    return pd.DataFrame(
        {
            "sent": sent,
            "arrived": sent + pd.to_timedelta(days, "D"),
            "kilos": random.lognormal(size=rows),
            "y": days + 4 * random.normal(size=rows),
        }
    )
