"""Answering requests in worker threads, and together when several are waiting."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from tagfield.api.recommending import RecommendService, Suggestion
from tagfield.api.store import plain_errors
from tagfield.config.recommend import AnswerSettings, Query
from tagfield.core.compiled import thread_count
from tagfield.recommender.query_batch import BATCH_SIZE

type Waiting = list[tuple[Query, asyncio.Future[list[Suggestion]]]]


class Batcher:
    """A batch costs little more than one query, so queries that arrive during one share the next.

    A lone query never waits. Use it from the event loop only.
    """

    def __init__(self, service: RecommendService) -> None:
        self._suggest = plain_errors()(service.suggest)
        # Few threads, because each keeps counters as long as the vocabulary.
        self._threads = ThreadPoolExecutor(max(2, thread_count()))
        self._queues: dict[AnswerSettings, tuple[Waiting, asyncio.Task[None]]] = {}

    async def answer(self, query: Query, settings: AnswerSettings) -> list[Suggestion]:
        if settings not in self._queues:
            self._queues[settings] = [], asyncio.create_task(self._drain(settings))
        answer: asyncio.Future[list[Suggestion]] = asyncio.Future()
        self._queues[settings][0].append((query, answer))
        return await asyncio.shield(answer)

    async def _drain(self, settings: AnswerSettings) -> None:
        waiting, _ = self._queues[settings]
        while batch := waiting[:BATCH_SIZE]:
            del waiting[:BATCH_SIZE]
            await self._settle(batch, settings)
        del self._queues[settings]

    async def _settle(self, batch: Waiting, settings: AnswerSettings) -> None:
        work = self._threads.submit(self._suggest, [query for query, _ in batch], settings)
        try:
            answers = await asyncio.wrap_future(work)
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
                return
            for entry in batch:  # a user's scorer may fail on one query and answer the others
                await self._settle([entry], settings)
        else:
            for (_, future), answer in zip(batch, answers, strict=True):
                future.set_result(answer)
