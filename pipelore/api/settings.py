"""A server's settings. Unsafe ones are refused as the object is made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path

from pipelore.errors import PipeloreError
from pipelore.tables.io.limits import TableLimits

_UNPACKING_FACTOR = 4
_PIXELS_PER_BYTE = 40  # photographs have far fewer, and decoding takes time by the pixel


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    allowed_hosts: Sequence[str] = ()
    key: str | None = field(default=None, repr=False)
    read_key: str | None = field(default=None, repr=False)
    jobs: Path | None = None  # by default in the user's data folder, one for each graph
    scheduler: str | None = None  # of a Dask cluster for its jobs. No request can name one
    model_hours: float = 24.0
    record_days: float = 30.0
    queue_length: int = 8
    upload_bytes: int = 100_000_000
    json_bytes: int = 5_000_000
    rows: int = 1_000_000
    columns: int = 2_000
    pictures: int = 100_000

    def __post_init__(self) -> None:
        if not self.key and not is_loopback(self.host):
            raise PipeloreError(
                f"Serving on {self.host or 'every address'} lets other machines in, so it needs a "
                "key. Set PIPELORE_API_KEY to a long random text."
            )
        if not self.model_hours > 0:
            raise PipeloreError(f"--keep-models must be above 0 hours, not {self.model_hours}.")
        if self.read_key and self.key in (None, self.read_key):
            raise PipeloreError("PIPELORE_READ_KEY needs a PIPELORE_API_KEY that differs from it.")

    @property
    def table_limits(self) -> TableLimits:
        unpacked = min(_UNPACKING_FACTOR * self.upload_bytes, TableLimits.bytes)
        return TableLimits(
            bytes=unpacked,
            rows=self.rows,
            columns=self.columns,
            pictures=self.pictures,
            pixels=_PIXELS_PER_BYTE * self.upload_bytes,
        )


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
