"""Find which related tables a run can link, so that a stray table does not stop it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pipelore.competitions.cells import Cells, keys_of, names_in
from pipelore.competitions.competition import CompetitionOptions, Reasons
from pipelore.errors import PipeloreError, listed
from pipelore.related.cutoffs import NO_CUTOFF, time_columns
from pipelore.related.links import Link, LinkFinder
from pipelore.related.paths import Paths
from pipelore.related.plan import MAIN
from pipelore.related.sources import LinkedTable, kinds_of, read_related, split_name
from pipelore.related.values import Joiner
from pipelore.tables.table import read_table


def linked_tables(
    tables: Mapping[str, Cells],
    train: Path,
    test: Cells,
    keys: Sequence[str],
    targets: Sequence[str],
    given: CompetitionOptions,
    reasons: Reasons,
) -> tuple[dict[str, Path], CompetitionOptions]:
    """The tables that can be linked, saved beside `train`, and the options with what that takes."""
    files = {
        name: cells.save(train.with_name(f"related-{number}.parquet"))
        for number, (name, cells) in enumerate(tables.items(), start=1)
    }
    if not files:
        return {}, given
    linked, parsed, errors = {MAIN: _main(train, targets, given, files)}, {}, {}
    for name, file in files.items():
        try:
            kinds = kinds_of(name, given.kinds, files)
            parsed[name] = read_related(name, file, kinds, None, lambda notice: None)
        except PipeloreError as error:
            errors[name] = str(error).replace(str(file), tables[name].name)
    links, count = list[Link](), 0
    while count < (count := len(linked)):  # a table may be linked through one that comes later
        for name in [each for each in parsed if each not in linked]:
            for options in _attempts(name, parsed[name], linked[MAIN], keys, given):
                try:
                    found = _links(trial := {**linked, name: parsed[name]}, options)
                    _require_test_rows(name, tables[name], test, trial, found)
                except PipeloreError as error:
                    errors[name] = str(error)
                else:
                    linked[name], given, links = parsed[name], options, found
                    break
    for name, cells in tables.items():
        if name in linked:
            nearest = sorted(links, key=lambda link: link.other != MAIN)
            own = [str(link) for link in nearest if name in (link.table, link.other)]
            reasons.add("related table", cells.name, f"It is linked by {listed(own, 3)}.")
        elif given.related:
            raise PipeloreError(errors[name])
        else:
            is_stray = errors[name].startswith("Nothing links")
            reasons.add("not used", cells.name, errors[name], is_doubt=not is_stray)
    return {name: file for name, file in files.items() if name in linked}, given


def _attempts(
    name: str, table: LinkedTable, main: LinkedTable, keys: Sequence[str], given: CompetitionOptions
) -> list[CompetitionOptions]:
    """The options under which to try a table, in order."""
    if not any(_is_about(each, [name]) for each in given.link):
        given = replace(given, link=[*given.link, *_links_by_id(name, table, main, keys)])
    if given.time or time_columns(main) or any(_is_about(each, [name]) for each in given.cutoff):
        return [given]
    # Without a time of their own, training rows and test rows alike have all their events.
    return [given, replace(given, cutoff=[*given.cutoff, f"{name}={NO_CUTOFF}"])]


def _require_test_rows(
    name: str, cells: Cells, test: Cells, tables: Mapping[str, LinkedTable], links: Sequence[Link]
) -> None:
    """Refuse a table that is about the training rows alone, as it may describe their outcomes."""

    def reaches(link: Link) -> bool:
        own, main = tables[name].columns_in(link.column), tables[MAIN].columns_in(link.other_column)
        if not (set(own) <= set(cells.names) and set(main) <= set(test.names)):
            return True  # a part of a nested column
        wanted = keys_of(test.frame[list(main)], is_exact=False)
        return bool(wanted.isin(keys_of(cells.frame[list(own)], is_exact=False)).any())

    direct = [link for link in links if link.table == name and link.other == MAIN]
    if direct and not any(map(reaches, direct)):
        raise PipeloreError(f"{cells.name} has no row for any test row, so it can be no input.")


def _is_about(option: str, tables: Sequence[str]) -> bool:
    left = option.partition("=")[0]
    return bool(split_name(left, tables) or names_in([left], tables))


def _links_by_id(
    name: str, table: LinkedTable, main: LinkedTable, keys: Sequence[str]
) -> list[str]:
    """The link of a table with several rows for each id. Its values alone may not show it."""
    own, theirs = names_in(keys, list(table.columns)), names_in(keys, list(main.columns))
    if len(keys) != 1 or not (own and theirs) or table.is_unique(own[keys[0]]):
        return []
    return [f"{name}.{own[keys[0]]}={theirs[keys[0]]}"] if main.is_unique(theirs[keys[0]]) else []


def _main(
    train: Path, targets: Sequence[str], given: CompetitionOptions, related: Collection[str]
) -> LinkedTable:
    table = read_table(train, kinds=kinds_of(MAIN, given.kinds, related))
    columns = tuple(column for column in table.columns if column.name not in targets)
    frame = table.frame[[column.name for column in columns]]
    return LinkedTable(table.name, replace(table, columns=columns, frame=frame))


def _links(tables: Mapping[str, LinkedTable], given: CompetitionOptions) -> list[Link]:
    """The links as a run will find them. It is an error if a link or a cutoff is not plain."""
    related, main = [name for name in tables if name != MAIN], tables[MAIN]
    finder = LinkFinder(tables)
    own = [finder.given(each) for each in given.link if _is_about(each, related)]
    links = [*own, *finder.found(own)]
    lookups = Joiner({name: each.frame for name, each in tables.items()}).lookups(main.frame)
    time = main.find(given.time) if given.time and main.has(given.time) else None
    cutoffs = [each for each in given.cutoff if _is_about(each, related)]
    paths = Paths(tables, links, cutoffs, time, lookups)
    reached = {hop.table for hops in paths.lookups for hop in hops}
    reached |= {n for path in paths.children for e in path.links for n in (e.table, e.other)}
    if far := [name for name in related if name not in reached]:
        raise PipeloreError(
            f"No row of {far[0]!r} is within two hops of the main table. Pass --link."
        )
    return links
