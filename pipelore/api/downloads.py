"""Responses that are file downloads. Their names hold ids alone, and never a user's text."""

from typing import Any

from fastapi import Response


def download_of(media_type: str) -> dict[str, Any]:
    """The route arguments that describe a download in the OpenAPI schema."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def as_download(content: bytes, name: str, media_type: str) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=disposition)
