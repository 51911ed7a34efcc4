"""Predict together the single rows that arrived while the model was busy.

A blend takes little longer for sixteen rows than for one. No request waits for others to come.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from pipelore.api.model_server.predicting import ModelPredictor, Row
from pipelore.predictor.outputs import Outputs

Made = TypeVar("Made")


class _Waiting(NamedTuple):
    row: Row
    answer: "asyncio.Future[Row]"


class Batcher:
    """All work on the model goes through its one thread."""

    def __init__(self, predictor: ModelPredictor) -> None:
        self._predictor, self._thread = predictor, ThreadPoolExecutor(1)
        self._waiting: dict[Outputs, list[_Waiting]] = defaultdict(list)
        self._working: asyncio.Task[None] | None = None

    async def batch(self, rows: Sequence[Row], outputs: Outputs) -> Row:
        return await self._in_its_thread(self._predictor.batch, rows, outputs)

    async def single_row(self, row: Row, outputs: Outputs) -> Row:
        if outputs.explain or not self._predictor.can_share_a_batch(row):
            return (await self._in_its_thread(self._predictor.single_rows, [row], outputs))[0]
        self._waiting[outputs].append(own := _Waiting(row, asyncio.Future()))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return await asyncio.shield(own.answer)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    async def _work(self) -> None:
        while self._waiting:
            outputs = next(iter(self._waiting))
            await self._answer(self._waiting.pop(outputs), outputs)

    async def _answer(self, waiting: list[_Waiting], outputs: Outputs) -> None:
        rows = [each.row for each in waiting]
        try:
            answers = await self._in_its_thread(self._predictor.single_rows, rows, outputs)
        except Exception as error:
            if len(waiting) == 1:
                waiting[0].answer.set_exception(error)
                return
            # One client's bad row must fail no other, nor be quoted to another.
            for half in waiting[: len(waiting) // 2], waiting[len(waiting) // 2 :]:
                await self._answer(half, outputs)
        else:
            for each, answer in zip(waiting, answers, strict=True):
                each.answer.set_result(answer)

    async def _in_its_thread(self, work: Callable[..., Made], *arguments: Any) -> Made:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
