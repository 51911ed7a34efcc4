"""Fuzz targets for numbers, dates and labels: a column to train on, and later cells of it."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from random import Random
from typing import NamedTuple

import pandas as pd

from benchmarks.fuzz.frame import Target
from benchmarks.fuzz.mutations import mutated
from pipelore.tables.columns import parse_columns
from pipelore.tables.inference.kinds import CHOICES
from pipelore.tables.inference.spelling import Percentage
from pipelore.tables.table import read_table

NUMBERS = (
    *("{n}", "{n}.{d}", "{n},{d}", "{d},{n:03}", "{d}.{n:03},5", "{d} {n:03}", "-{n}", "({n})"),
    *("{n}-", "${n}.{d}", "{n} €", "{n}%", "0.{n}", "{n}.{d}K", "${d}.{n}m", "{n} kg", "{n:05}"),
    *("{n}e{d}", "{d}:{d:02}", "{d}:30 pm", "{n} days, 1:02:03", "1234567890123456{n:03}"),
)
DATES = (
    *("2024-{m:02}-{d:02}", "{d}/{m}/2024", "{m}/{d}/24", "{d}.{m}.2024", "{d}-Jan-24", "Jan-{d}"),
    *("March {d}, 2{n:03}", "2{n:03}-Q1", "2024{m:02}{d:02}", "9999-12-{d:02}", "45{n:03}.5"),
    *("2024-{m:02}-{d:02}T{m}:30:00.5+02:00", "Mon, {d} Feb 2024 {m}:15 pm GMT", "0001-01-{d:02}"),
)
LABELS = ("a{m}", "A{m}", "Male", "male ", "yes", "No", "{m}.0", "İ{m}", "e\u0301{m}", "NA", "{m}%")
PIECES = (
    *".,-+:/%()eEKMbTZ $€'09\n\t\x00\\",
    *(
        "\u2212",
        "\u00a0",
        "\uff15",
        "\uff05",
        "\u0663",
        "²",
        "\u212a",
        "\u017f",
        "\u200b",
        "\ud800",
    ),
    *("e999", "e-999", "9" * 400, "inf", "nan", "0x1F", "1_0", " days ", "+99:99", "-999", "\\E"),
)
STORED: tuple[object, ...] = (
    *(None, pd.NA, pd.NaT, True, 10**400, -(2**63), 1e308, -1e308, float("inf"), -999, 1j, b"\xff"),
    *(Decimal("1.5"), Decimal("1e999"), Percentage(0.07), Percentage(1e300)),
    *(date.min, date.max, datetime.max.replace(tzinfo=UTC), time(13, 30), timedelta.max, [1], {}),
)


class Sample(NamedTuple):
    training: list[object]
    later: list[object]
    kind: str | None


def maker(forms: tuple[str, ...], kinds: str) -> Callable[[Random], Sample]:
    """Columns mostly in one of `forms`. Some are given a `--kind` that begins with `kinds`."""

    def make(random: Random) -> Sample:
        usual = random.choice(forms)

        def cell(odd_share: float) -> object:
            is_odd = random.random() < odd_share
            form = random.choice(forms) if is_odd and random.random() < 0.3 else usual
            n, d, m = random.randrange(1_000), random.randint(1, 28), random.randint(1, 12)
            text = form.format(n=n, d=d, m=m)
            if not is_odd:
                return text
            return random.choice(STORED) if random.random() < 0.2 else mutated(random, text, PIECES)

        odd_share = random.choice([0.03, 0.1, 0.6])
        training = [cell(odd_share) for _ in range(random.choice([1, 3, 40]))]
        choices = [each for each in CHOICES if each.startswith(kinds)]
        kind = random.choice(choices) if random.random() < 0.3 else None
        return Sample(training, [cell(0.5) for _ in range(random.choice([1, 4]))], kind)

    return make


def read(sample: Sample) -> None:
    """Prediction must read the training cells as training did, and parsed ones as they are."""
    training, later = (pd.DataFrame({"a": cells}, dtype=object) for cells in sample[:2])
    table = read_table(training, kinds={"a": sample.kind} if sample.kind else None)
    try:
        for cells in (table.cells, table.frame):
            pd.testing.assert_frame_equal(parse_columns(table.columns, cells), table.frame)
    except ValueError as error:
        raise AssertionError("Prediction refuses what training read.") from error
    parse_columns(table.columns, later)


TARGETS = {
    "numbers": Target(maker(NUMBERS, "numeric"), read),
    "dates": Target(maker(DATES, "date"), read),
    "labels": Target(maker(LABELS, ""), read),
}
