"""Where estimators that release 0.1 pickled look for their model. It is now in `predictor`."""

from typing import Any

from pipelore.predictor import model
from pipelore.predictor.model import Member, Model

__all__ = ["Member", "Model", "ModelRecord"]


def ModelRecord(*, sharpness: float, **fields: Any) -> model.ModelRecord:
    return model.ModelRecord(inverse_temperature=sharpness, **fields)
