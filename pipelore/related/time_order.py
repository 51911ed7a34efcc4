"""Find the time order that a cutoff imposes on the main table's rows.

A customer's row for June counts the orders of May, and so tells whether the row for May ended in
an order. Random folds would train on the one and validate on the other.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelore.related.plan import ChildRows, Reference
from pipelore.related.values import Lookups, on_scale

_NOTABLE_SHARE = 0.01  # of the rows, so that one key typed twice decides nothing


@dataclass(frozen=True, eq=False)
class TimeOrder:
    limit: Reference  # the cutoff
    table: str  # whose rows the later main rows read
    ranks: np.ndarray  # of every main row in time; one without a cutoff comes first

    @property
    def column(self) -> str | None:
        """The cutoff's column in the main table, unless it is looked up."""
        return None if self.limit.hops else self.limit.column

    @property
    def notice(self) -> str:
        return (
            f"The folds follow {self.limit.column!r}, since a later row reads in {self.table!r} "
            "what came after an earlier one. For random folds, pass --time none."
        )


def time_order(children: Iterable[ChildRows], main: Lookups) -> TimeOrder | None:
    """The first cutoff under which main rows share a key with a later row, if there is one."""
    for rows in children:
        keys = [pd.factorize(main[each.main])[0] for each in rows.matches]
        has_key = np.min(keys, axis=0) >= 0
        for cutoff in rows.cutoffs:
            limits = pd.Series(on_scale(main[cutoff.limit], rows.scale))
            is_followed = has_key & (limits < limits.groupby(keys).transform("max"))
            if is_followed.mean() > _NOTABLE_SHARE:
                ranks = limits.rank(method="dense", na_option="top").to_numpy()
                return TimeOrder(cutoff.limit, rows.table, ranks)
    return None
