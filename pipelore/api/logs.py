"""The server's log, as JSON lines. Nothing that a user sent is logged, as it could be a cell."""

import json
import logging
import traceback
import warnings
from datetime import UTC, datetime
from pathlib import PurePath

_LOGGER = logging.getLogger("pipelore.api")


def log(event: str, **fields: object) -> None:
    _LOGGER.info(event, extra={"fields": fields})


def fault_of(error: BaseException) -> dict[str, object]:
    """An exception's type and stack, without its message."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{PurePath(f.filename).name}:{f.lineno} {f.name}" for f in frames]
    return {"type": type(error).__name__, "stack": places}


class JsonLines(logging.Formatter):
    """Formats a record as JSON. A message stays a template, without the values it would quote."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        is_text = isinstance(record.msg, str)
        line = {"time": time, "logger": record.name, "event": record.msg if is_text else "message"}
        if record.exc_info and record.exc_info[1]:
            line["fault"] = fault_of(record.exc_info[1])
        return json.dumps(line | getattr(record, "fields", {}))


def log_to_standard_error() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    warnings.showwarning = _log_warning
    _LOGGER.setLevel(logging.INFO)


def _log_warning(
    message: object,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: object = None,
) -> None:
    log("warning", type=category.__name__, place=f"{PurePath(filename).name}:{lineno}")
