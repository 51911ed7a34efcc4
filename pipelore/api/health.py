"""The answer of a server's health check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]
