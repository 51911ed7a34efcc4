"""Read the related tables, find their links and cutoffs, and compute the joined columns."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from shlex import quote

import pandas as pd
import pyarrow as pa

from pipelore.errors import PipeloreError, counted, listed, unknown_name
from pipelore.identity import content_id
from pipelore.related.candidates import (
    CORE,
    LOOKUPS,
    Candidates,
    JoinCandidate,
    affordable,
    by_words,
)
from pipelore.related.cutoffs import NO_CUTOFF, spelt
from pipelore.related.links import Link, LinkFinder
from pipelore.related.paths import ChildPath, Paths
from pipelore.related.plan import MAIN, JoinPlan, Reference
from pipelore.related.sources import LinkedTable, kinds_of, read_related, split_name
from pipelore.related.time_order import TimeOrder, time_order
from pipelore.related.values import Joiner
from pipelore.tables.names import clean_names, folded
from pipelore.tables.table import Table, TableSource

_MOST_LOOKUPS, _MOST_CORE = 200, 40  # that are ordinary features


@dataclass(frozen=True, eq=False)
class Joined:
    plan: JoinPlan
    values: pd.DataFrame  # for every row of the main table
    core: frozenset[str]  # the columns that every pipeline gets
    id: str  # of the related data, the links and the cutoffs
    table_ids: dict[str, str]
    notices: tuple[str, ...]
    time_order: TimeOrder | None  # if random folds would leak through a cutoff
    links: tuple[Link, ...] = ()
    cutoffs: tuple[str, ...] = ()  # as --cutoff takes them


def join_related(
    table: Table,
    sources: Mapping[str, TableSource],
    *,
    targets: Sequence[str],
    time: str | None,
    links: Sequence[str],
    cutoffs: Sequence[str],
    kinds: Mapping[str, str],
    drop: Collection[str],
    encoding: str | None,
) -> Joined:
    """`kinds` and `drop` name columns as `orders.amount`. `drop` may name joined ones too."""
    notices: list[str] = []
    tables = {MAIN: _main(table, targets)}
    for name in sorted(sources, key=folded):
        own = kinds_of(name, kinds, sources)
        tables[name] = read_related(name, sources[name], own, encoding, notices.append)
        pa.default_memory_pool().release_unused()  # the unparsed cells
    unwanted = [name for name in drop if not _leave_unused(str(name), tables)]

    finder = LinkFinder(tables)
    given = list(dict.fromkeys(map(finder.given, links)))
    every_link = [*given, *finder.found(given)]
    joiner = Joiner({name: each.frame for name, each in tables.items()})
    main = joiner.lookups(tables[MAIN].frame)
    paths = Paths(tables, every_link, cutoffs, time, main)
    proposer = Candidates(tables, every_link, frozenset(map(folded, targets)), joiner, main)
    candidates, children = _proposed(paths, proposer)
    used = dict.fromkeys(
        link
        for own in (*paths.lookups.values(), *(each.links for each in children))
        for link in own
    )
    _require_every_table(sources, given, used, paths)

    order = time_order((path.rows for path in children), main)
    chosen = affordable(candidates, proposer.children, tables)
    names = clean_names([*table.frame.columns, *(each.join.column.name for each in chosen)])
    joins = tuple(
        replace(each.join, column=replace(each.join.column, name=name))
        for each, name in zip(chosen, names[len(table.columns) :], strict=True)
    )
    parsing = {name: tuple(each.columns.values()) for name, each in tables.items()}
    keys = {name: tuple(each.compound_keys) for name, each in tables.items() if each.compound_keys}
    plan = JoinPlan(parsing, proposer.children, joins, keys)
    values = joiner.columns(plan, tables[MAIN].frame, is_last=True)
    kept = _informative(values, tables[MAIN].frame)
    tiers = {join.column.name: each.tier for join, each in zip(joins, chosen, strict=True)}
    core = [name for name in kept if tiers[name] == LOOKUPS][:_MOST_LOOKUPS]
    core += [name for name in kept if LOOKUPS < tiers[name] <= CORE][:_MOST_CORE]
    for name in unwanted:
        if name not in tiers:
            columns = (f"{own}.{column}" for own in sources for column in tables[own].columns)
            raise unknown_name("column", name, [*table.frame.columns, *columns, *kept])
    kept, core = ([name for name in names if name not in unwanted] for names in (kept, core))

    notices += _notices(sources, list(used), children)
    if withheld := list(proposer.withheld):
        notices.append(f"Left out {listed(withheld)}, named as the target and under no cutoff.")
    notices.append(
        f"The related tables give {counted(len(core), 'feature')}, and {len(kept) - len(core):,} "
        "more columns to choose from."
    )
    table_ids = {name: tables[name].id for name in sources}
    ties = sorted({folded(each) for each in (*map(str, used), *_cutoffs_in(children))})
    id = content_id(sorted((folded(name), each) for name, each in table_ids.items()), ties)
    found = tuple(notices), order, tuple(used), tuple(dict.fromkeys(_cutoffs_in(children)))
    return Joined(plan.only(set(kept)), values[kept], frozenset(core), id, table_ids, *found)


def _main(table: Table, targets: Sequence[str]) -> LinkedTable:
    """The main table without its targets, which are thus neither keys nor times."""
    columns = tuple(column for column in table.columns if column.name not in targets)
    frame = table.frame.drop(columns=list(targets))
    return LinkedTable(table.name, replace(table, columns=columns, frame=frame))


def _leave_unused(written: str, tables: Mapping[str, LinkedTable]) -> bool:
    """Keep a dropped column from being joined. False if no table has it."""
    for name, column in filter(None, [(MAIN, written), split_name(written, list(tables)[1:])]):
        if tables[name].has(column):
            tables[name].unused.add(tables[name].find(column))
            return True
    return False


def _proposed(paths: Paths, proposer: Candidates) -> tuple[list[JoinCandidate], list[ChildPath]]:
    """All candidates, and the paths to children that have rows before their cutoffs."""
    children = [path for path in paths.children if proposer.has_rows(path)]
    uses = Counter([*(hops[-1].table for hops in paths.lookups), *(e.table for e in children)])
    candidates: list[JoinCandidate] = []
    for hops in paths.lookups:
        by = by_words(Reference(hops[0].column)) if uses[hops[-1].table] > 1 else ""
        candidates += proposer.of_lookup(hops, by)
    for path in children:
        [match] = path.rows.matches
        by = by_words(match.main) if uses[path.table] > 1 else ""
        if (
            sum(e.table == path.table and e.rows.matches[0].main == match.main for e in children)
            > 1
        ):
            by = by_words(match.child)  # as for the sender and the receiver of a payment
        candidates += proposer.of_child(path, by, list(paths.lookups))
    return candidates, children


def _require_every_table(
    tables: Collection[str], given: Sequence[Link], used: Collection[Link], paths: Paths
) -> None:
    reached = {name for link in used for name in (link.table, link.other)}
    unused = [link for link in given if link not in used and link.other == MAIN]
    for name in [*(name for name in tables if name not in reached), *(e.table for e in unused)]:
        if entries := list(_cutoffs_in([each for each in paths.children if each.table == name])):
            raise PipeloreError(
                f"No linked row of the related table {name!r} comes before its cutoff, "
                f"{entries[0]!r}. Choose other columns with --link or --cutoff. If all its rows "
                f"were known, pass --cutoff {quote(f'{name}={NO_CUTOFF}')}."
            )
        raise PipeloreError(
            f"No row of the related table {name!r} is within two hops of the main table. A "
            "second hop from a child needs a key that is unique on one side. Pass --link "
            f"{quote(f'{name}.COLUMN=COLUMN')}."
        )


def _informative(values: pd.DataFrame, main: pd.DataFrame) -> list[str]:
    """The columns that are neither constant nor a copy of an earlier one."""
    seen, kept = set(), []
    for is_joined, frame in enumerate((main, values)):
        for name, column in frame.items():
            hashes = pd.util.hash_pandas_object(
                column.where(column.notna()), index=False
            ).to_numpy()
            digest = hash(hashes.tobytes())
            if is_joined and digest not in seen and (hashes != hashes[0]).any():
                kept.append(str(name))
            seen.add(digest)
    return kept


def _cutoffs_in(children: Sequence[ChildPath]) -> Iterator[str]:
    for path in children:
        for each in path.rows.cutoffs:
            yield f"{each.time.table(path.rows.table)}.{each.time.column}={spelt(each.limit)}"


def _notices(
    tables: Collection[str], links: list[Link], children: list[ChildPath]
) -> Iterator[str]:
    direct = {link.table for link in links if link.other == MAIN}
    links = [link for link in links if not {link.table, link.other} <= direct]  # those follow
    yield f"Linked {', '.join(repr(str(link)) for link in links)}. To change that, pass --link."
    for name in tables:
        own = [path for path in children if path.table == name]
        for entry in dict.fromkeys(_cutoffs_in(own)):
            yield f"Rows of {name!r} are read only before the cutoff {entry!r}."
        if any(not path.rows.cutoffs for path in own):
            yield f"All rows of {name!r} are read, as it has no cutoff."
        if hours := max((e.margin_hours for path in own for e in path.rows.cutoffs), default=0):
            yield (
                f"Only one side of the cutoff of {name!r} has a time zone, so the {hours} hours "
                "before it are not read either. To have them read, give both a zone or neither."
            )
