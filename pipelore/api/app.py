"""One app for the API and the browser."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from fastapi import FastAPI, Response, Security
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from pipelore.api.errors import RESPONSES, handle_errors
from pipelore.api.examples import leave_optional_fields_blank
from pipelore.api.guard import Guard
from pipelore.api.health import Health
from pipelore.api.routes import (
    features,
    forgetting,
    graph,
    jobs,
    models,
    operators,
    outcomes,
    pipelines,
    recommendations,
    submissions,
    tasks,
)
from pipelore.api.services import Served, Services
from pipelore.api.settings import Settings
from pipelore.api.wording import CONTROLS
from pipelore.kg.store import Store
from pipelore.tasks.metrics import METRICS

_STATIC = Path(__file__).with_name("static")
# The browser's libraries come from installed packages, so it needs no network and no build.
_LIBRARIES = {
    "plotly.js": ("plotly", "package_data/plotly.min.js"),
    "vis-network.js": ("pyvis", "templates/lib/vis-*/vis-network.min.js"),
}


def create_app(store: Store, settings: Settings) -> FastAPI:
    services = Services(store, settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        services.queue.start()
        try:
            yield
        finally:
            services.queue.close()

    app = FastAPIOffline(
        title="Pipelore",
        summary="AutoML with a memory",
        description="[Open the browser](./)",
        version=version("pipelore"),
        redoc_url=None,
        redirect_slashes=False,
        favicon_url="/static/icon.svg",
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.add_middleware(Guard, settings=settings)
    handle_errors(app)
    # The guard checks the key, before any upload is read. This only tells the docs about it.
    keyed = [Security(HTTPBearer(auto_error=False))] if settings.key else []
    of_jobs = submissions, jobs, models
    of_the_graph = tasks, pipelines, operators, features, graph, forgetting
    for module in (recommendations, *of_jobs, outcomes, *of_the_graph):
        app.include_router(module.router, prefix="/v1", responses=RESPONSES, dependencies=keyed)

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz", tags=["Graph"], responses={"5XX": RESPONSES["5XX"]})
    def health(served: Served) -> Health:
        """It needs no key, and fails if the graph is out of reach."""
        served.store.revision()
        return Health("ok")

    @app.get("/names.js", include_in_schema=False)
    def names() -> Response:
        """The metrics and the labels of the controls, as a module for the browser's pages."""
        metrics = {n: {"label": e.label, "problems": e.problems} for n, e in METRICS.items()}
        exports = {"METRICS": metrics, "CONTROLS": CONTROLS}.items()
        source = "".join(f"export const {name} = {json.dumps(each)};" for name, each in exports)
        return Response(source, media_type="text/javascript")

    leave_optional_fields_blank(app)
    _add_file(app, "/", _STATIC / "index.html")
    for name, (package, pattern) in _LIBRARIES.items():
        spec = find_spec(package)
        _add_file(app, f"/lib/{name}", max(Path(str(spec and spec.origin)).parent.glob(pattern)))
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


def _add_file(app: FastAPI, route: str, file: Path) -> None:
    lasting = {"Cache-Control": "max-age=86400"} if route.startswith("/lib/") else None
    app.add_route(
        route, lambda request: FileResponse(file, headers=lasting), include_in_schema=False
    )
