"""The routes of the model server. It has the guards and the errors of the API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, FastAPI, Query, Response, Security
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from pipelore.api.errors import RESPONSES, handle_errors
from pipelore.api.guard import Guard
from pipelore.api.health import Health
from pipelore.api.model_server.batching import Batcher
from pipelore.api.model_server.predicting import ModelPredictor
from pipelore.api.model_server.schema import (
    BatchAnswer,
    RowAnswer,
    ServedModel,
    ServedTarget,
    one_or_many,
    row_type,
)
from pipelore.api.settings import Settings
from pipelore.predictor.model_set import AnyModel, models_of, reader_of
from pipelore.predictor.outputs import Outputs
from pipelore.related.sources import KeptTables, Related


def create_model_app(model: AnyModel, related: Related, settings: Settings) -> FastAPI:
    tables = KeptTables(reader_of(model).record.related, related)
    predictor = ModelPredictor(model, tables, settings.table_limits)
    batcher = Batcher(predictor)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        try:
            yield
        finally:
            batcher.close()

    app = FastAPIOffline(
        title="A Pipelore model",
        version=version("pipelore"),
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Guard, settings=settings)
    handle_errors(app)
    keyed = [Security(HTTPBearer(auto_error=False))] if settings.key else []
    router = _router(model, predictor, batcher)
    app.include_router(router, prefix="/v1", responses=RESPONSES, dependencies=keyed)

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz")
    async def health() -> Health:
        """It needs no key. The server listens only once its model has loaded."""
        return Health("ok")

    return app


def _router(model: AnyModel, predictor: ModelPredictor, batcher: Batcher) -> APIRouter:
    router, described = APIRouter(), _described(model)
    # An estimator of the user's may read any column.
    has_own = any(member.is_own for each in models_of(model) for member in each.record.members)
    rows_type: Any = one_or_many(row_type(predictor.columns, keeps_others=has_own))

    @router.get("/model")
    async def get_model() -> ServedModel:
        """The columns that it reads, and what its run said to expect."""
        return described

    @router.post("/predictions", response_model=RowAnswer | BatchAnswer)
    async def predict(
        rows: Annotated[rows_type, Body()],
        threshold: Annotated[float | None, Query(ge=0, le=1)] = None,
        interval: Annotated[float | None, Query(gt=0, lt=1)] = None,
        explain: Annotated[int | None, Query(ge=1, le=100)] = None,
    ) -> Response:
        """Predict one row, or a list of them. The options are those of `pipelore predict`."""
        outputs = Outputs(threshold=threshold, interval=interval, explain=explain)
        if isinstance(rows, list):
            answer = await batcher.batch([_as_dict(each) for each in rows], outputs)
        else:
            answer = await batcher.single_row(_as_dict(rows), outputs)
        return Response(msgspec.json.encode(answer), media_type="application/json")

    return router


def _as_dict(row: Any) -> dict[str, Any]:
    """`model_dump` would encode a picture again."""
    fields = type(row).model_fields.items()
    return (row.model_extra or {}) | {each.alias: getattr(row, name) for name, each in fields}


def _described(model: AnyModel) -> ServedModel:
    targets = [
        ServedTarget(
            target=record.target,
            problem=record.problem,
            classes=list(record.classes),
            metric=record.scorer.label if record.scorer else record.metric,
            score=record.score,
            interval=record.interval,
            threshold=record.threshold,
            operating_point=record.operating_point,
            importance=list(record.importance),
        )
        for record in (each.record for each in models_of(model))
    ]
    columns = {each.name: str(each.kind) for each in reader_of(model).record.table_columns}
    return ServedModel(model.record.run, columns, targets)
