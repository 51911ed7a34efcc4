"""Choose the training table for the rows that are asked for, and give it its labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipelore.competitions.asked_rows import (
    AskedRows,
    split_unlabelled,
    take_sample,
    take_test,
    take_test_without_sample,
    without_unasked,
)
from pipelore.competitions.cells import Cells, is_unique, names_in
from pipelore.competitions.competition import ObstacleError, as_option
from pipelore.competitions.contents import Entry
from pipelore.competitions.ids import Matching, ids_of_sample, in_order
from pipelore.competitions.parts import is_named_part, with_parts
from pipelore.competitions.pool import TablePool, sized
from pipelore.competitions.refusals import lacking
from pipelore.competitions.sample import Sample, made_sample
from pipelore.competitions.training_rows import with_labels, without_test_rows
from pipelore.errors import counted, listed
from pipelore.tables.names import clean_names

_Rank = tuple[bool | int, ...]  # the lowest is the best


@dataclass(frozen=True, eq=False)
class MainTables:
    train: Cells
    test: Cells
    sample: Sample
    matching: Matching


def take_main_tables(pool: TablePool, header: Sequence[str]) -> MainTables:
    """`header` is the sample's, by the description. What stays in `pool` may hold more inputs."""
    pool.set_answers_aside()
    if (sample := take_sample(pool, header)) is None:
        rows = take_test_without_sample(pool)
        sample, train = made_sample(rows.test.frame[list(rows.matching.ids)]), _train(pool, rows)
    elif found := take_test(pool, sample):
        train, rows = _train(pool, found), found
    else:
        train, rows = _without_test_table(pool, sample)
    train = with_parts(pool, _with_labels(pool, train, rows), rows.test, rows.matching.keys)
    train = without_test_rows(train, rows.test, rows.matching.keys, pool.reasons)
    test, matching = without_unasked(pool, rows)
    return MainTables(train, test, sample, matching)


def _train(pool: TablePool, rows: AskedRows) -> Cells:
    if entry := pool.named.get("train"):
        return _take_training(pool, entry, as_option("train"))
    test, matching = rows
    subject = test.entry.subject if test.entry else ""
    asked, names = [*matching.asked, *pool.given.target], pool.reader.names

    def rank(entry: Entry) -> _Rank:
        shared = len(names_in(test.names, names(entry)))
        return (
            2 * shared <= len(test.names),
            entry.side != "train",
            entry.side == "validation",
            pool.distance(entry),
            entry.subject != subject,
            not names_in(asked, names(entry)),
            -shared,
        )

    offered = [each for each in pool.free if each.side in ("train", None)]
    sharing = [each for each in offered if names_in(test.names, names(each))]
    if len(test.names) == 1:  # then the tables may name the id differently
        sharing = sharing or [e for e in offered if e.side or e.is_named_labels]
    if not sharing and (pictured := _of_pictures(pool, rows)):
        return pictured
    if not any(each.side == "train" for each in pool.free):  # dev.csv may be all there is
        sharing += [e for e in pool.free if e.side == "validation" and names_in(asked, names(e))]
    entry = _best(pool, {each: rank(each) for each in sharing})
    why = "It is named as one, and" if entry.side == "train" else "It"
    return _with_id_named(_take_training(pool, entry, f"{why} has the test table's columns."), rows)


def _without_test_table(pool: TablePool, sample: Sample) -> tuple[Cells, AskedRows]:
    given, named = pool.given, pool.named
    asked, ranks = [*sample.cells.names[1:], *given.target], dict[Entry, _Rank]()
    for each in pool.free if "train" not in named else ():
        names = pool.reader.names(each)
        has_target = bool(names_in(asked, names))
        is_likely = has_target or each.is_named_labels or (each.side and not each.subject)
        if each.side in ("train", None) and len(names) > 1 and is_likely:
            is_named = each.side == "train", each.is_named_labels, not each.subject
            ranks[each] = (pool.distance(each), not has_target, *(not e for e in is_named))
    entry = named.get("train") or (_best(pool, ranks) if ranks else named.pop("labels", None))
    ids = ids_of_sample(sample.cells, given.id, pool.reader.names(entry) if entry else [])
    if not ids:
        raise ObstacleError(f"No table has the rows of {sample.cells.name}. Pass --test.")
    predicted = tuple(name for name in sample.cells.names if name not in ids)
    why = as_option("id") if given.id else "It comes first in the sample."
    test = Cells(sample.cells.name, sample.cells.frame[ids], sample.cells.delimiter)
    rows = AskedRows(test, Matching((*ids,), (*ids,), predicted, in_order(len(test.frame)), why))
    if entry:
        why = as_option("train") if "train" in named else "It has the labels."
        train = _take_training(pool, entry, why)
        if found := split_unlabelled(pool, train, sample, [*predicted, *given.target]):
            return found
        train = _with_id_named(train, rows)
    elif pictured := _of_pictures(pool, rows):
        train = pictured
    else:
        raise _no_training_table(pool)
    why = "No table has a row for each of the sample's, so the sample says which they are."
    pool.reasons.add("test table", "the sample's rows", why)
    return train, rows


def _best(pool: TablePool, ranks: dict[Entry, _Rank]) -> Entry:
    if not ranks:
        raise _no_training_table(pool)
    best = [each for each in ranks if ranks[each] == min(ranks.values())]
    if len(best) > 1 and not all(map(is_named_part, best)):
        raise ObstacleError(
            f"Each of {listed(list(map(str, best)))} may be the training table. Name one with "
            "--train."
        )
    return best[0]


def _no_training_table(pool: TablePool) -> ObstacleError:
    for each in pool.free:
        if each.side == "train" and not each.subject:
            pool.reader.cells(each)  # which says why, if it cannot be read
    return ObstacleError(
        lacking(pool.contents, "No table has the test rows' columns and their labels")
        + " Name the training table with --train."
    )


def _take_training(pool: TablePool, entry: Entry, why: str) -> Cells:
    pool.remove(entry)
    cells, count = pool.reader.training_cells(entry)
    if is_thinned := count > len(cells.frame):
        why += f" It is past the size limits, so {len(cells.frame):,} random rows are used."
    pool.reasons.add("training table", sized(entry, count), why, is_doubt=is_thinned)
    return cells


def _of_pictures(pool: TablePool, rows: AskedRows) -> Cells | None:
    """Training rows for pictures whose folders or names say their classes."""
    test, matching = rows
    asked = matching.asked if len(matching.asked) == 1 else pool.given.target[:1]
    target = clean_names([*test.names, *(asked or ["label"])])[-1]
    if not (found := pool.pictures.training_table(test, matching.keys, target)):
        return None
    train, why = found
    pool.reasons.add("training table", counted(len(train.frame), "picture"), why)
    return train


def _with_labels(pool: TablePool, train: Cells, rows: AskedRows) -> Cells:
    asked = pool.given.target or rows.matching.asked
    if entry := pool.named.get("labels"):
        if joined := _joined(pool, train, rows.test, entry, as_option("labels")):
            return joined
        raise ObstacleError(
            f"{entry} has neither one row for each id of {train.name}, nor as many rows. Give "
            "both files the same id column."
        )
    if names_in(asked, train.names):
        return train
    offered = (each for each in pool.free if each.side in ("train", None))
    counts = {each: len(names_in(asked, pool.reader.names(each))) for each in offered}

    def rank(each: Entry) -> _Rank:
        return -counts[each], pool.distance(each), not each.side, not each.is_named_labels

    for entry in sorted(counts, key=rank):
        why = "It has the columns to predict." if counts[entry] else "It is named for them."
        is_likely = counts[entry] or entry.is_named_labels or (entry.side and not entry.subject)
        if is_likely and (joined := _joined(pool, train, rows.test, entry, why)):
            return joined
    return train


def _joined(pool: TablePool, train: Cells, test: Cells, entry: Entry, why: str) -> Cells | None:
    """The training rows with their labels, or None if the two tables do not fit."""
    is_given = "labels" in pool.named
    if not (is_given or pool.reader.names(entry)):
        return None
    labels = pool.reader.cells(entry)
    shared = names_in(labels.names, train.names)
    if shared and entry.side is None and not names_in(shared.values(), test.names):
        return None  # the names of the classes, by their codes
    # Any other table may hold predictions for test rows that are numbered as these are.
    is_named = entry.side or entry.is_named_labels or is_given
    if not (found := with_labels(train, labels, needs_all=not is_named)):
        return None
    pool.take("labels", entry, f"{why} {found[1]}")
    return found[0]


def _with_id_named(train: Cells, rows: AskedRows) -> Cells:
    """The training table with its id under the test rows' name, where those have nothing else."""
    test, matching = rows
    if names_in(test.names, train.names) or len(test.names) > 1:
        return train
    asked = names_in(matching.asked, train.names).values()
    ids = (n for n in train.names[:3] if n not in asked and is_unique(train.frame[[n]]))
    renamed = dict.fromkeys(list(ids)[:1], test.names[0])
    return replace(train, frame=train.frame.rename(columns=renamed))
