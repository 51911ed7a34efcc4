"""Every list is paged in the same way."""

from collections.abc import Sequence
from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, Field

from pipelore.api.forms import Strict

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    offset: int
    limit: int


class Paged(Strict):
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0
    limit: Annotated[int, Field(ge=1, le=500)] = 50

    def cut(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.offset : self.offset + self.limit]

    def page(self, items: Sequence[T], total: int | None = None) -> Page[T]:
        """The requested page of `items`. With a `total`, `items` are that page already."""
        shown = list(self.cut(items) if total is None else items)
        total = len(items) if total is None else total
        return Page.model_construct(items=shown, total=total, offset=self.offset, limit=self.limit)


class Searched(Paged):
    q: Annotated[str, Field(max_length=200)] = ""
    """Words that must all occur. Punctuation and case are ignored, and exact names come first."""
