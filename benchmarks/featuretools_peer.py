"""Deep feature synthesis, in the peers' environment: python -m benchmarks.featuretools_peer FOLDER

FOLDER has a related set's schema.json and tables. The main table's test rows have no label. It
writes the derived columns, in that table's order, to features.parquet.
"""

import json
import sys
from pathlib import Path
from typing import Any

import featuretools
import pandas as pd

from benchmarks.entrants import TARGET

_DEPTH = 2
# Its defaults, and two for the latest event.
_AGGREGATES = (
    *("sum", "std", "max", "skew", "min", "mean", "count", "percent_true", "num_unique", "mode"),
    *("last", "time_since_last"),
)
_ROW, _KNOWN, _LABELLED = "row number", "known since", "labelled since"


def entity_set(schema: dict[str, Any], tables: dict[str, pd.DataFrame]) -> featuretools.EntitySet:
    """The schema's links and times. A row sees the labels of earlier rows only."""
    main, tables = schema["main"], dict(tables)
    # Rows at the cutoff are excluded, so a row of the main table must be known just before its own.
    cutoffs = tables[main][schema["cutoff"]]
    moment = pd.Timedelta(milliseconds=1) if cutoffs.dtype.kind == "M" else 0.001
    tables[main] = tables[main].assign(**{_KNOWN: cutoffs - moment, _LABELLED: cutoffs})
    times = {link["table"]: link["time"] for link in schema["links"] if link["time"]}
    times[main] = _KNOWN

    links = []
    for link in schema["links"]:
        parent, key = link["parent"], link["parent_key"]
        if not tables[parent][key].is_unique:
            # Two tables that only share a key both become children of a table of its values.
            values = pd.concat([tables[parent][key], tables[link["table"]][link["key"]]])
            links.append((f"each {key}", key, parent, key))
            tables[parent := f"each {key}"] = values.dropna().drop_duplicates().to_frame(key)
        links.append((parent, key, link["table"], link["key"]))

    entities, indexes = featuretools.EntitySet(), {parent: key for parent, key, *_ in links}
    for name, table in tables.items():
        types = dict.fromkeys(table.select_dtypes(object), "Categorical")
        types |= dict.fromkeys(table.select_dtypes("number"), "Double")
        entities.add_dataframe(
            table.reset_index(drop=True),
            name,
            index=indexes.get(name, _ROW),
            make_index=name not in indexes,
            time_index=times.get(name),
            secondary_time_index={_LABELLED: [TARGET]} if name == main else None,
            logical_types=types,
        )
    return entities.add_relationships(links)


def derived_columns(schema: dict[str, Any], tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    entities, name = entity_set(schema, tables), schema["main"]
    main, index = tables[name], entities[name].ww.index
    ids = main.index if index == _ROW else main[index]
    features = featuretools.dfs(
        entityset=entities,
        target_dataframe_name=name,
        agg_primitives=list(_AGGREGATES),
        max_depth=_DEPTH,
        ignore_columns={name: [_LABELLED]},
        features_only=True,
    )
    matrix = featuretools.calculate_feature_matrix(
        [each for each in features if not isinstance(each, featuretools.IdentityFeature)],
        entities,
        cutoff_time=pd.DataFrame({"instance_id": ids, "time": main[schema["cutoff"]]}),
        include_cutoff_time=False,
    )
    matrix = matrix.loc[ids].reset_index(drop=True)
    labels = matrix.select_dtypes(exclude=["number", "bool", "boolean"])
    matrix = matrix.drop(columns=list(labels)).astype(float)
    matrix = matrix.join(labels.astype(str).where(labels.notna()))
    return matrix.loc[:, matrix.nunique(dropna=False) > 1]


def main(folder: Path) -> None:
    schema = json.loads((folder / "schema.json").read_text())
    tables = {file.stem: pd.read_parquet(file) for file in sorted(folder.glob("*.parquet"))}
    derived_columns(schema, tables).to_parquet(folder / "features.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
