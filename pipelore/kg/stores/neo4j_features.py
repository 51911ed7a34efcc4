"""The columns, concepts, features and recipes that Cypher queries see of the screenings.

Like the properties, they are a view, which the store never reads back. A table's part is drawn
anew whenever one of its screenings comes or goes, so it never depends on the order of writes.
Only kept features become nodes, as the losers would make a graph many times slower to fill.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from pipelore.features.feature import Feature
from pipelore.features.registry import name_of, recipes
from pipelore.features.results import ColumnProfile, FeatureResult
from pipelore.identity import content_id
from pipelore.kg.records import ScreeningRecord
from pipelore.kg.stores.cypher import merge, node
from pipelore.kg.stores.neo4j_properties import Properties, storable

# Each feature has an input, so all of a table's features are found through its columns.
_ERASE = f"""
    UNWIND $rows AS id
    MATCH {node("table", "Table", "id")}-[:HAS]->(column:Pipelore)
    CALL (column) {{ MATCH (column)<-[:FROM]-(feature:Pipelore) DETACH DELETE feature }}
    DETACH DELETE column
"""
_ADD_CONCEPTS = f"UNWIND $rows AS name {merge('concept', 'Concept', 'name')}"
_ADD_RECIPES = f"UNWIND $rows AS name {merge('recipe', 'Recipe', 'name')}"
_ADD_COLUMNS = f"""
    UNWIND $rows AS row
    MATCH {node("table", "Table", "row.table")}
    CREATE (table)-[:HAS]->(column:Pipelore:Column) SET column = row.properties
    WITH column, row UNWIND row.concepts AS like
    MATCH {node("concept", "Concept", "like[0]")}
    CREATE (column)-[:LIKE {{weight: like[1]}}]->(concept)
"""
_ADD_FEATURES = f"""
    UNWIND $rows AS row
    MATCH {node("recipe", "Recipe", "row.properties.recipe")}
    CREATE (feature:Pipelore:Feature)-[:BY]->(recipe) SET feature = row.properties
    WITH feature, row UNWIND row.inputs AS input
    MATCH {node("column", "Column", "input.column")}
    CREATE (feature)-[:FROM {{role: input.role, place: input.place}}]->(column)
"""
_ADD_DERIVED = f"""
    UNWIND $rows AS row
    MATCH {node("task", "Task", "row.task")}
    MATCH {node("feature", "Feature", "row.feature")}
    CREATE (task)-[derived:DERIVED]->(feature) SET derived = row.properties
"""


class Screened(NamedTuple):
    table: str
    target: str
    screening: ScreeningRecord


def redrawing(tables: list[str], screened: Iterable[Screened]) -> Iterator[tuple[str, list[Any]]]:
    """The queries, each with its `$rows`, that make `tables` show just these screenings."""
    columns: dict[str, Properties] = {}
    features: dict[str, Properties] = {}
    derived = []
    for table, target, screening in sorted(screened, key=_in_order):
        kept = [each for each in screening.features if each.kept]
        read = {place for each in kept for place in each.inputs}
        ids = [content_id(table, column.name) for column in screening.columns]
        for place, column in enumerate(screening.columns):
            if column.recipe is None or place in read:
                columns[ids[place]] = _column_row(ids[place], table, column)
        for each in kept:
            inputs = [ids[place] for place in each.inputs]
            id = content_id(screening.task, each.recipe, inputs, each.setting, each.label)
            name = _name(each, [screening.columns[place] for place in each.inputs], target)
            features[id] = _feature_row(id, name, each, inputs)
            derived.append(_derived_row(id, each, screening))
    yield _ERASE, tables
    yield _ADD_CONCEPTS, sorted({name for row in columns.values() for name, _ in row["concepts"]})
    yield _ADD_RECIPES, sorted({row["properties"]["recipe"] for row in features.values()})
    yield _ADD_COLUMNS, list(columns.values())
    yield _ADD_FEATURES, list(features.values())
    yield _ADD_DERIVED, derived


def _in_order(screened: Screened) -> tuple[str, str]:
    return screened.screening.task, screened.screening.protocol


def _column_row(id: str, table: str, column: ColumnProfile) -> Properties:
    own = {"name": column.name, "column_kind": column.kind, "recipe": column.recipe}
    return {
        "table": table,
        "properties": storable({"kind": "Column", "id": id} | own),
        "concepts": list(map(list, column.concepts.items())),
    }


def _feature_row(id: str, name: str, feature: FeatureResult, inputs: list[str]) -> Properties:
    roles = recipes()[feature.recipe].roles if feature.recipe in recipes() else ("input",)
    own = {"recipe": feature.recipe, "setting": feature.setting, "label": feature.label}
    return {
        "properties": storable({"kind": "Feature", "id": id, "name": name} | own),
        "inputs": [
            {"column": column, "role": roles[min(place, len(roles) - 1)], "place": place + 1}
            for place, column in enumerate(inputs)
        ],
    }


def _derived_row(id: str, feature: FeatureResult, screening: ScreeningRecord) -> Properties:
    measured = {name: getattr(feature, name) for name in ("gain", "added_gain", "seconds", "kept")}
    return {
        "task": screening.task,
        "feature": id,
        "properties": measured | {"protocol": screening.protocol, "source": screening.source},
    }


def _name(feature: FeatureResult, inputs: list[ColumnProfile], target: str) -> str:
    names = tuple(each.name for each in inputs)
    # A snapshot from another version may have a recipe that is unknown here, or other inputs.
    with suppress(KeyError, IndexError):
        return name_of(Feature(feature.recipe, names, feature.setting, feature.label), target)
    return f"{feature.recipe} of {', '.join(names)}"
