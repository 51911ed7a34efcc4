"""Give the API's docs examples that work as they are sent."""

from typing import Any

from fastapi import FastAPI


def leave_optional_fields_blank(app: FastAPI) -> None:
    """The docs' page would fill each optional field of a form with the word `string`."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        if app.openapi_schema is None:
            document = generate()
            for name, schema in document["components"]["schemas"].items():
                for field, each in schema["properties"].items() if name.endswith("Form") else ():
                    if field not in schema.get("required", ()) and each.get("default") in (
                        None,
                        [],
                    ):
                        each["example"] = each.get("default", "")
        return generate()

    app.openapi = openapi  # type: ignore[method-assign]
