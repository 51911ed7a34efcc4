"""Choose the sample, the test table and the training table, and join the labels to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipelore.competitions.cells import (
    Cells,
    Reader,
    is_blank,
    is_unique,
    names_in,
)
from pipelore.competitions.competition import (
    CompetitionOptions,
    ObstacleError,
    Reasons,
    as_option,
)
from pipelore.competitions.contents import Contents, Entry, without_copies
from pipelore.competitions.ids import Matching, ids_of_sample, in_order, match_rows
from pipelore.competitions.pictures import PictureFinder
from pipelore.competitions.refusals import lacking
from pipelore.competitions.sample import Sample, choose_sample, made_sample, read_sample
from pipelore.competitions.training_rows import with_labels, without_test_rows
from pipelore.errors import counted, listed, unknown_name
from pipelore.tables.inference.roles import is_named_like_key
from pipelore.tables.names import clean_names

_MOST_TRIED = 8  # tables that are read whole to see whether they hold the test rows


@dataclass(frozen=True, eq=False)
class MainTables:
    train: Cells
    test: Cells
    sample: Sample
    matching: Matching
    others: tuple[Entry, ...]  # the tables that have no part so far


class TableChooser:
    def __init__(
        self,
        contents: Contents,
        reader: Reader,
        pictures: PictureFinder,
        given: CompetitionOptions,
        reasons: Reasons,
    ) -> None:
        self._contents, self._reader, self._pictures = contents, reader, pictures
        self._given, self._reasons = given, reasons
        flags = ("train", "test", "sample", "labels")
        self._named = {
            flag: contents.find(file, flag) for flag in flags if (file := getattr(given, flag))
        }
        taken = {(each.place.parent, each.stem) for each in self._named.values()}
        self._free = [
            each
            for each in without_copies(contents.tables)
            if (each.place.parent, each.stem) not in taken
        ]
        self._anchor: Entry | None = None  # of rival tables, those nearest to it are meant

    def choose(self) -> MainTables:
        self._set_answers_aside()
        sample = self._sample()
        if sample is None:
            test, sample, matching = self._test_without_sample()
            found: tuple[Cells, Matching] | None = (test, matching)
        else:
            found = self._test(sample)
        if found is None:
            train, test, matching = self._without_test_table(sample)
        else:
            test, matching = found
            train = self._train(test, matching)
        train = self._with_labels(train, test, matching)
        train = without_test_rows(train, test, matching.keys, self._reasons)
        # Rows that the sample does not ask for may be units or totals.
        is_asked = np.isin(matching.rows.of_test, matching.rows.of_sample)
        if not is_asked.all():
            test = test.with_frame(test.frame[is_asked])
            rows = replace(matching.rows, of_test=matching.rows.of_test[is_asked])
            matching, count = replace(matching, rows=rows), int((~is_asked).sum())
            why = "The sample does not ask for them."
            self._reasons.add("left out", f"{counted(count, 'row')} of {test.name}", why)
        return MainTables(train, test, sample, matching, tuple(self._free))

    def _take(self, point: str, entry: Entry, why: str) -> Cells:
        self._free = [each for each in self._free if each != entry]
        cells = self._reader.cells(entry)
        self._reasons.add(point, f"{entry}, {counted(len(cells.frame), 'row')}", why)
        return cells

    def _distance(self, entry: Entry) -> int:
        return entry.distance_to(self._anchor) if self._anchor else len(entry.place.parts)

    def _sample(self) -> Sample | None:
        entry = self._anchor = self._named.get("sample") or choose_sample(self._free)
        if entry is None:
            return None
        tables = [each for each in self._free if each.sample_rank is None]
        tables = [*self._named.values(), *sorted(tables, key=lambda each: each.side is None)]
        known = {n for e in tables[:_MOST_TRIED] if e != entry for n in self._reader.names(e)}
        sample = read_sample(entry, self._given.encoding, known)
        # One that is named so too, and is no wider, is an earlier submission or the sample again.
        self._free = [
            each
            for each in self._free
            if each.sample_rank is None
            or (each != entry and len(self._reader.names(each)) > len(sample.cells.names))
        ]
        why = as_option("sample") if "sample" in self._named else "It is named as one."
        self._reasons.add("sample", f"{entry}, {counted(len(sample.cells.frame), 'row')}", why)
        return sample

    def _set_answers_aside(self) -> None:
        if answers := [e for e in self._free if e.is_named_answers and not e.is_named_sample]:
            why = "By its name, such a file may hold the test rows' answers. It is never opened."
            self._reasons.add("not read", listed(list(map(str, answers))), why)
        self._free = [each for each in self._free if each not in answers]

    def _test_candidates(self, asked: Sequence[str]) -> list[Entry]:
        """The tables that are named for the test rows, the likeliest main one first."""

        def rank(entry: Entry) -> tuple[int, bool, bool, int]:
            partners = (e for e in self._free if e.side == "train" and e.subject == entry.subject)
            has_target = any(names_in(asked, self._reader.names(each)) for each in partners)
            width = len(self._reader.names(entry))
            return self._distance(entry), not has_target, bool(entry.subject), -width

        named = [each for each in self._free if each.side == "test"]
        readable = [each for each in named if self._reader.names(each)]
        return sorted(readable or named, key=rank)[:_MOST_TRIED]

    def _test(self, sample: Sample) -> tuple[Cells, Matching] | None:
        """None if no table has a row for each test row, so that the sample is all there is."""

        def match(entry: Entry) -> Matching:
            cells = self._reader.cells(entry)
            return match_rows(sample.cells, cells, self._given.id, self._given.target)

        if entry := self._named.get("test"):
            return self._take("test table", entry, as_option("test")), match(entry)
        asked = [*sample.cells.names[1:], *self._given.target]
        named, errors = self._test_candidates(asked), []
        unnamed = [
            each
            for each in self._free
            if each.side in (None, "validation")
            and not each.is_named_labels
            and (names := self._reader.names(each))
            and not names_in(asked, names)
            and names_in([sample.cells.names[0], *self._given.id], names)
        ]
        for entry in named or unnamed[:_MOST_TRIED]:
            try:
                matching = match(entry)
            except ObstacleError as error:
                errors += [(entry, error)] if named else []
                continue
            if named and not (matching.is_averaged and entry.subject):
                why = "It is named as one, and has the sample's rows."
                return self._take("test table", entry, why), matching
            if not named and len(matching.rows.of_test) == len(sample.cells.frame):
                why = "It has the sample's rows, and not the columns to predict."
                return self._take("test table", entry, why), matching
        # A table such as test_events.csv need not have every id, but the only test table must.
        has_train = any(each.side == "train" and not each.subject for each in self._free)
        for entry, failure in errors:
            if not entry.subject or not has_train:
                raise failure
        return None

    def _test_without_sample(self) -> tuple[Cells, Sample, Matching]:
        """The test rows, and a sample with their ids alone."""
        if entry := self._named.get("test") or next(iter(self._test_candidates(())), None):
            why = as_option("test") if "test" in self._named else "It is named as one."
            test, self._anchor = self._take("test table", entry, why), entry
        elif (pictured := self._pictures.test_table()) is not None:
            test = pictured
            self._reasons.add("test table", test.name, "Their folder is named for the test rows.")
        else:
            raise ObstacleError(
                lacking(self._contents, "There is no test table and no sample submission")
                + " Name them with --test and --sample, or train a model with `pipelore run`."
            )
        own = names_in(self._given.id, test.names)
        if unknown := [name for name in self._given.id if name not in own]:
            raise unknown_name("column", unknown[0], test.names)
        keys = (name for name in test.names if is_named_like_key(name) or not test.entry)
        ids = tuple(own.values()) or tuple(n for n in keys if is_unique(test.frame[[n]]))[:1]
        why = as_option("id") if own else "It is named as an id, and differs in each test row."
        why = why if ids else "No test column is named as an id. To copy one, pass --id."
        self._reasons.add(
            "sample",
            "none",
            "No file is named as one, so the submission gets the id and the targets. To follow a "
            "sample, name it with --sample.",
            is_doubt=True,
        )
        matching = Matching(ids, ids, (), in_order(len(test.frame)), why)
        return test, made_sample(test.frame[list(ids)]), matching

    def _train(self, test: Cells, matching: Matching) -> Cells:
        if entry := self._named.get("train"):
            return self._take("training table", entry, as_option("train"))
        subject = test.entry.subject if test.entry else ""
        asked = [*matching.asked, *self._given.target]

        def rank(entry: Entry) -> tuple[bool | int, ...]:
            names = self._reader.names(entry)
            shared = len(names_in(test.names, names))
            return (
                2 * shared <= len(test.names),
                entry.side != "train",
                self._distance(entry),
                entry.subject != subject,
                not names_in(asked, names),
                -shared,
            )

        offered = [each for each in self._free if each.side in ("train", None)]
        sharing = [each for each in offered if names_in(test.names, self._reader.names(each))]
        if len(test.names) == 1:  # then the tables may name the id differently
            sharing = sharing or [e for e in offered if e.side or e.is_named_labels]
        if not sharing and (pictured := self._of_pictures(test, matching)):
            return pictured
        entry = self._best({each: rank(each) for each in sharing})
        why = "It is named as one, and" if entry.side else "It"
        train = self._take("training table", entry, f"{why} has the test table's columns.")
        return _with_id_named(train, test, matching) if len(test.names) == 1 else train

    def _best(self, ranks: dict[Entry, tuple[bool | int, ...]]) -> Entry:
        best = [each for each in ranks if ranks[each] == min(ranks.values())]
        if len(best) == 1:
            return best[0]
        if best:
            raise ObstacleError(
                f"Each of {listed(list(map(str, best)))} may be the training table. Name one with "
                "--train."
            )
        for each in self._free:
            if each.side == "train" and not each.subject:
                self._reader.cells(each)  # which says why, if it cannot be read
        raise ObstacleError(
            lacking(self._contents, "No table has the test rows' columns and their labels")
            + " Name the training table with --train."
        )

    def _of_pictures(self, test: Cells, matching: Matching) -> Cells | None:
        """Training rows for pictures whose folders or names say their classes."""
        asked = matching.asked if len(matching.asked) == 1 else self._given.target[:1]
        target = clean_names([*test.names, *(asked or ["label"])])[-1]
        if not (found := self._pictures.training_table(test, matching.keys, target)):
            return None
        train, why = found
        self._reasons.add("training table", counted(len(train.frame), "picture"), why)
        return train

    def _without_test_table(self, sample: Sample) -> tuple[Cells, Cells, Matching]:
        asked = [*sample.cells.names[1:], *self._given.target]
        ranks: dict[Entry, tuple[bool | int, ...]] = {}
        for each in self._free if "train" not in self._named else ():
            names = self._reader.names(each)
            has_target = bool(names_in(asked, names))
            is_likely = has_target or each.is_named_labels or (each.side and not each.subject)
            if each.side in ("train", None) and len(names) > 1 and is_likely:
                is_named = each.side == "train", each.is_named_labels, not each.subject
                ranks[each] = (self._distance(each), not has_target, *(not e for e in is_named))
        entry = self._named.get("train") or (self._best(ranks) if ranks else None)
        entry = entry or self._named.pop("labels", None)
        ids = ids_of_sample(
            sample.cells, self._given.id, self._reader.names(entry) if entry else []
        )
        if not ids:
            raise ObstacleError(f"No table has the rows of {sample.cells.name}. Pass --test.")
        predicted = tuple(name for name in sample.cells.names if name not in ids)
        why = as_option("id") if self._given.id else "It comes first in the sample."
        test = Cells(sample.cells.name, sample.cells.frame[ids], sample.cells.delimiter)
        matching = Matching(tuple(ids), tuple(ids), predicted, in_order(len(test.frame)), why)
        if entry is None:
            train = self._of_pictures(test, matching) or self._reader.cells(self._best({}))
        else:
            why = as_option("train") if "train" in self._named else "It has the labels."
            train = self._take("training table", entry, why)
            if found := self._unlabelled_rows(train, sample, [*predicted, *self._given.target]):
                return found
            train = _with_id_named(train, test, matching)
        why = "No table has a row for each of the sample's, so the sample says which they are."
        self._reasons.add("test table", "the sample's rows", why)
        return train, test, matching

    def _unlabelled_rows(
        self, table: Cells, sample: Sample, asked: Sequence[str]
    ) -> tuple[Cells, Cells, Matching] | None:
        """The two parts of a table that has the test rows too, with empty targets."""
        targets = list(names_in(asked, table.names).values())
        is_test = np.all([is_blank(table.frame[name]) for name in targets], axis=0)
        if not targets or is_test.sum() < len(sample.cells.frame):
            return None
        test = table.with_frame(table.frame[is_test].drop(columns=targets))
        try:
            matching = match_rows(sample.cells, test, self._given.id, self._given.target)
        except ObstacleError:
            return None
        why = f"They have the sample's ids, and no {targets[0]!r}."
        self._reasons.add("test table", f"{counted(len(test.frame), 'row')} of {table.name}", why)
        return table.with_frame(table.frame[~is_test]), test, matching

    def _with_labels(self, train: Cells, test: Cells, matching: Matching) -> Cells:
        asked = self._given.target or matching.asked
        if entry := self._named.get("labels"):
            if joined := self._joined(train, test, entry, as_option("labels")):
                return joined
            raise ObstacleError(
                f"{entry} has neither one row for each id of {train.name}, nor as many rows. Give "
                "both files the same id column."
            )
        if names_in(asked, train.names):
            return train
        counts = {
            each: len(names_in(asked, self._reader.names(each)))
            for each in self._free
            if each.side in ("train", None)
        }

        def rank(each: Entry) -> tuple[int, int, bool, bool]:
            return -counts[each], self._distance(each), not each.side, not each.is_named_labels

        for entry in sorted(counts, key=rank):
            why = "It has the columns to predict." if counts[entry] else "It is named for them."
            is_likely = counts[entry] or entry.is_named_labels or (entry.side and not entry.subject)
            if is_likely and (joined := self._joined(train, test, entry, why)):
                return joined
        return train

    def _joined(self, train: Cells, test: Cells, entry: Entry, why: str) -> Cells | None:
        """The training rows with their labels, or None if the two tables do not fit."""
        if not self._reader.names(entry) and "labels" not in self._named:
            return None
        labels = self._reader.cells(entry)
        shared = names_in(labels.names, train.names)
        if shared and entry.side is None and not names_in(shared.values(), test.names):
            return None  # the names of the classes, by their codes
        # Any other table may hold predictions for test rows that are numbered as these are.
        is_named = entry.side or entry.is_named_labels or "labels" in self._named
        if not (found := with_labels(train, labels, needs_all=not is_named)):
            return None
        self._take("labels", entry, f"{why} {found[1]}")
        return found[0]


def _with_id_named(train: Cells, test: Cells, matching: Matching) -> Cells:
    """The training table with its id under the test rows' name, where those have nothing else."""
    if names_in(test.names, train.names) or len(test.names) > 1:
        return train
    asked = names_in(matching.asked, train.names).values()
    ids = (n for n in train.names[:3] if n not in asked and is_unique(train.frame[[n]]))
    renamed = dict.fromkeys(list(ids)[:1], test.names[0])
    return replace(train, frame=train.frame.rename(columns=renamed))
