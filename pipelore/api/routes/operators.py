"""List and search the operators and the recipes."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from pipelore.api.paging import Page, Searched
from pipelore.pipelines import listing
from pipelore.pipelines.listing import OperatorDetail, OperatorInfo

router = APIRouter(prefix="/operators", tags=["Graph"])


class OperatorFilter(Searched):
    library: str | None = None
    stage: str | None = None
    problem: str | None = None


@router.get("")
def list_operators(wanted: Annotated[OperatorFilter, Query()]) -> Page[OperatorInfo]:
    found = listing.list_operators(
        wanted.q, library=wanted.library, stage=wanted.stage, problem=wanted.problem
    )
    return wanted.page(found)


@router.get("/{name}")
def get_operator(name: str) -> OperatorDetail:
    """An operator with its parameters, if its library is installed on the server."""
    if all(each.name != name for each in listing.list_operators()):
        raise HTTPException(404, "There is no such operator.")
    return listing.describe_operator(name)
