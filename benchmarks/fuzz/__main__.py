"""Feed the parsers seeded, mangled inputs. Each must be read, or refused with a message."""

import argparse
import sys
from collections import Counter

from benchmarks.fuzz.frame import MEGABYTES, SECONDS, capped_verdicts, input_of, targets


def main() -> None:
    known = targets()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TARGET", help=", ".join(known))
    parser.add_argument("--cases", type=int, default=1_000)
    parser.add_argument("--first", type=int, default=0, help="The first case, which is its seed.")
    given = parser.parse_args()
    if unknown := set(given.names) - set(known):
        parser.error(f"there is no target {min(unknown)!r}")
    print(f"Each case may take {SECONDS} s of processor time and {MEGABYTES:,} MB.\n")
    print("| Target | Read | Refused | Failed |\n|---|---|---|---|")
    failures: dict[tuple[str, str], int] = {}
    for name in given.names or known:
        counts: Counter[str] = Counter()
        for each in capped_verdicts(name, range(given.first, given.first + given.cases)):
            counts[each.result] += 1
            if each.result == "failed":
                failures.setdefault((name, each.cause), each.case)
        figures = (f"{counts[result]:,}" for result in ("read", "refused", "failed"))
        print(f"| {name} | {' | '.join(figures)} |", flush=True)
    for (name, cause), case in failures.items():
        print(f"\n{name}, case {case}: {cause}\n{input_of(known[name], case)!r:.300}")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
