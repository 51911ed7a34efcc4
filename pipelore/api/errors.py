"""The one shape in which the API answers every error."""

from dataclasses import asdict, dataclass
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from pipelore.api.wording import reword
from pipelore.errors import GraphError, LockedError, PipeloreError, TooLargeError

_CODES = {
    400: "bad_request",
    401: "key_needed",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    410: "expired",
    413: "too_large",
    422: "invalid_input",
    429: "queue_full",
    500: "internal_error",
    503: "graph_unavailable",
    507: "no_space",
}
_MOST_FAULTS_TOLD = 5


@dataclass(frozen=True)
class ErrorDetail:
    status: int
    code: str
    message: str


@dataclass(frozen=True)
class Error:
    error: ErrorDetail


RESPONSES: dict[int | str, dict[str, Any]] = {
    kind: {"model": Error, "description": description}
    for kind, description in (
        (422, "The input is wrong. The message names the cause and the remedy."),
        ("4XX", "The request is refused."),
        ("5XX", "The graph is out of reach, or the server has a fault."),
    )
}


def error_response(status: int, message: str, headers: Any = None) -> JSONResponse:
    # A message may quote text that is not valid Unicode.
    message = message.encode(errors="backslashreplace").decode()
    error = Error(ErrorDetail(status, _CODES.get(status, "error"), message))
    return JSONResponse(asdict(error), status, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(PipeloreError)
    async def of_pipelore(request: Request, error: PipeloreError) -> JSONResponse:
        status = {TooLargeError: 413, GraphError: 503, LockedError: 503}.get(type(error), 422)
        return error_response(status, reword(str(error)))

    @app.exception_handler(HTTPException)
    async def of_http(request: Request, error: HTTPException) -> JSONResponse:
        return error_response(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def of_validation(request: Request, error: RequestValidationError) -> JSONResponse:
        faults = [
            f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {_reworded(each['msg'])}."
            for each in error.errors()[:_MOST_FAULTS_TOLD]
        ]
        return error_response(422, " ".join(faults))


def _reworded(message: str) -> str:
    if "Expected UploadFile" in message:
        return "Send a file, not text. With curl, put @ before its name"
    return message.removeprefix("Value error, ")
