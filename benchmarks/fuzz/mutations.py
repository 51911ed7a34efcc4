"""Small random changes to an input."""

from collections.abc import Sequence
from random import Random
from typing import AnyStr

_LONGEST = 1_000_000


def mutated(random: Random, sample: AnyStr, pieces: Sequence[str | bytes] = ()) -> AnyStr:
    """`sample` with a few spans cut, copied, or replaced by `pieces` that mean something in it."""
    for _ in range(random.choice([1, 1, 1, 2, 3, 8])):
        start = random.randint(0, len(sample))
        end = min(len(sample), start + random.choice([0, 1, 1, 2, 5, 30]))
        other = random.randint(0, len(sample))
        piece = _like(sample, random.choice(pieces) if pieces else random.randbytes(1))
        middle = random.choices(
            [sample[:0], sample[start:end] * 2, sample[other : other + 20], piece, piece * 50_000],
            # A long run of one piece finds patterns that take quadratic time.
            weights=[15, 10, 15, 58, 2],
        )[0]
        is_cut_short = random.random() < 0.03
        sample = sample[:start] + middle + sample[len(sample) if is_cut_short else end :]
    return sample[:_LONGEST]


def _like(sample: AnyStr, piece: str | bytes) -> AnyStr:
    if isinstance(sample, bytes):
        return piece if isinstance(piece, bytes) else piece.encode(errors="surrogatepass")
    return piece if isinstance(piece, str) else piece.decode("latin-1")
