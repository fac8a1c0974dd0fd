"""Answering requests in worker threads, and together when several are waiting."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tagfield.api.recommending import Suggestion, suggest
from tagfield.config.methods import Methods
from tagfield.config.recommend import AnswerSettings, Query
from tagfield.core.compiled import thread_count
from tagfield.recommender.batch import BATCH_SIZE
from tagfield.recommender.training_data import TrainingData

Result = TypeVar("Result")
Waiting = list[tuple[Query, asyncio.Future[list[Suggestion]]]]


class Answerer:
    """A batch costs little more than one query, so queries that arrive during one share the next.

    A lone query never waits. Use it from the event loop only.
    """

    def __init__(self, methods: Methods) -> None:
        self._methods = methods
        # Few threads, because each keeps counters as long as the vocabulary.
        self._threads = ThreadPoolExecutor(max(2, thread_count()))
        self._queues: dict[tuple[int, AnswerSettings], tuple[Waiting, asyncio.Task[None]]] = {}

    async def in_thread(self, work: Callable[..., Result], *arguments: object) -> Result:
        return await asyncio.wrap_future(self._threads.submit(work, *arguments))

    async def answer(
        self, model: TrainingData, query: Query, settings: AnswerSettings
    ) -> list[Suggestion]:
        key = (id(model), settings)
        if key not in self._queues:
            self._queues[key] = [], asyncio.create_task(self._drain(model, settings))
        answer: asyncio.Future[list[Suggestion]] = asyncio.Future()
        self._queues[key][0].append((query, answer))
        return await asyncio.shield(answer)

    async def _drain(self, model: TrainingData, settings: AnswerSettings) -> None:
        waiting, _ = self._queues[id(model), settings]
        while batch := waiting[:BATCH_SIZE]:
            del waiting[:BATCH_SIZE]
            await self._settle(model, batch, settings)
        del self._queues[id(model), settings]

    async def _settle(self, model: TrainingData, batch: Waiting, settings: AnswerSettings) -> None:
        queries = [query for query, _ in batch]
        try:
            answers = await self.in_thread(suggest, model, self._methods, queries, settings)
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
                return
            for entry in batch:  # a user's scorer may fail on one query; the others are innocent
                await self._settle(model, [entry], settings)
        else:
            for (_, future), answer in zip(batch, answers, strict=True):
                future.set_result(answer)
