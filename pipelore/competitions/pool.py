"""The folder's tables that have no role yet, from which each role is filled in turn."""

from pipelore.competitions.cells import Cells, Reader
from pipelore.competitions.competition import CompetitionOptions, Reasons
from pipelore.competitions.contents import Contents, Entry, without_copies
from pipelore.competitions.pictures import PictureFinder
from pipelore.errors import counted, listed

MOST_TRIED = 8  # tables that are read whole to see whether they fit a role


class TablePool:
    """`free` are the tables without a role, and `named` those that an option names, by its name."""

    def __init__(self, contents: Contents, given: CompetitionOptions, reasons: Reasons) -> None:
        self.contents, self.given, self.reasons = contents, given, reasons
        self.reader = Reader(given.encoding, may_thin=not contents.is_an_upload)
        self.pictures = PictureFinder(contents.pictures)
        flags = ("train", "test", "sample", "labels")
        self.named = {
            flag: contents.find(file, flag) for flag in flags if (file := getattr(given, flag))
        }
        taken = {(each.place.parent, each.stem) for each in self.named.values()}
        tables = without_copies(contents.tables)
        self.free = [each for each in tables if (each.place.parent, each.stem) not in taken]
        self.anchor: Entry | None = None  # of rival tables, those nearest to it are meant

    def take(self, point: str, entry: Entry, why: str) -> Cells:
        """Give the table a role, and say why."""
        self.remove(entry)
        cells = self.reader.cells(entry)
        self.reasons.add(point, sized(entry, len(cells.frame)), why)
        return cells

    def remove(self, *entries: Entry) -> None:
        self.free = [each for each in self.free if each not in entries]

    def distance(self, entry: Entry) -> int:
        return entry.distance_to(self.anchor) if self.anchor else len(entry.place.parts)

    def set_answers_aside(self) -> None:
        answers = [e for e in self.free if e.is_named_answers and not e.is_named_sample]
        tests = [e for e in self.free if e.side == "test" and e.sample_rank is None]
        if len(tests) == 1 and "test" not in self.named and not tests[0].is_named_labels:
            # As private_test.csv. Were the answers among its columns, they would be dropped.
            answers = [each for each in answers if each not in tests]
        if answers:
            why = "By its name, such a file may hold the test rows' answers. It is never opened."
            self.reasons.add("not read", listed(list(map(str, answers))), why)
        self.remove(*answers)


def sized(name: Entry | str, rows: int) -> str:
    return f"{name}, {counted(rows, 'row')}"
