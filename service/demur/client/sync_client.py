"""`AsyncClient` for code that does not await. Its calls run in a thread, which also renews leases meanwhile."""

import asyncio
import os
import threading
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import Future
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from anyio.from_thread import BlockingPortal

from demur.client.async_client import AsyncClient

P = ParamSpec("P")
T = TypeVar("T")


class _Session:
    """An `AsyncClient`, and the thread whose event loop runs it.

    The thread is started here, because `start_blocking_portal` would wait for it forever in a forked process.
    """

    def __init__(self, client: AsyncClient) -> None:
        self.client, self._process, self._loop = client, os.getpid(), asyncio.new_event_loop()
        self.generators: weakref.WeakSet[AsyncGenerator[Any]] = weakref.WeakSet()
        self._portal: Future[BlockingPortal] = Future()
        self._thread = threading.Thread(None, self._loop.run_until_complete, "demur-client", [self._run()], daemon=True)
        self._thread.start()

    async def _run(self) -> None:
        async with self.client:
            async with BlockingPortal() as portal:
                self._portal.set_result(portal)
                await portal.sleep_until_stopped()
            # An unfinished loop over `reviews` releases its review when it is closed.
            await asyncio.gather(*(each.aclose() for each in self.generators), return_exceptions=True)

    def call(self, work: Callable[[], Awaitable[T]]) -> T:
        future = self._portal.result().start_task_soon(work)
        try:
            return future.result()
        finally:
            future.cancel()  # stops the work after Ctrl-C

    @property
    def is_open(self) -> bool:
        return self._process == os.getpid() and self._thread.is_alive()

    def close(self) -> None:
        if self.is_open and threading.current_thread() is not self._thread:
            portal = self._portal.result()
            portal.call(partial(portal.stop, cancel_remaining=True))
            self._thread.join()
            self._loop.close()


def _blocking(method: Callable[Concatenate[AsyncClient, P], Awaitable[T]]) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(self: "Client", /, *arguments: P.args, **options: P.kwargs) -> T:
        session = self._session()
        return session.call(lambda: method(session.client, *arguments, **options))

    return call


def _iterating(
    method: Callable[Concatenate[AsyncClient, P], AsyncGenerator[T]],
) -> Callable[Concatenate["Client", P], Generator[T]]:
    @wraps(method)
    def iterate(self: "Client", /, *arguments: P.args, **options: P.kwargs) -> Generator[T]:
        session = self._session()
        items = method(session.client, *arguments, **options)
        session.generators.add(items)
        try:
            while (item := session.call(lambda: anext(items, None))) is not None:
                yield item
        except GeneratorExit:
            if session.is_open:
                session.call(items.aclose)
            raise

    return iterate


class Client:
    """See `AsyncClient`. Safe to share between threads, and to use after a fork."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float = 30.0,
        retry_seconds: float = 60.0,
        **http_options: Any,
    ) -> None:
        self._connect = partial(AsyncClient, url, key, timeout=timeout, retry_seconds=retry_seconds, **http_options)
        self._lock = threading.Lock()
        self._current: _Session | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._current:
                self._current.close()

    def _session(self) -> _Session:
        with self._lock:
            if self._current is None or not self._current.is_open:
                self._current = _Session(self._connect())
                weakref.finalize(self, self._current.close)
            return self._current

    me = _blocking(AsyncClient.me)
    models = _blocking(AsyncClient.models)
    model = _blocking(AsyncClient.model)
    create_model = _blocking(AsyncClient.create_model)
    add_class = _blocking(AsyncClient.add_class)
    preview = _blocking(AsyncClient.preview)
    quality = _blocking(AsyncClient.quality)
    comparison = _blocking(AsyncClient.comparison)
    learning = _blocking(AsyncClient.learning)
    webhooks = _blocking(AsyncClient.webhooks)
    resume_webhook = _blocking(AsyncClient.resume_webhook)
    settings = _blocking(AsyncClient.settings)
    change_settings = _blocking(AsyncClient.change_settings)
    revisions = _blocking(AsyncClient.revisions)
    restore = _blocking(AsyncClient.restore)
    guidelines = _blocking(AsyncClient.guidelines)
    preview_guidelines = _blocking(AsyncClient.preview_guidelines)
    versions = _blocking(AsyncClient.versions)
    version = _blocking(AsyncClient.version)
    push = _blocking(AsyncClient.push)
    pull = _blocking(AsyncClient.pull)
    add_examples = _blocking(AsyncClient.add_examples)
    count_examples = _blocking(AsyncClient.count_examples)
    remove_example = _blocking(AsyncClient.remove_example)
    remove_examples = _blocking(AsyncClient.remove_examples)
    make_known_answer = _blocking(AsyncClient.make_known_answer)
    examples = _iterating(AsyncClient.examples)
    predict = _blocking(AsyncClient.predict)
    decision = _blocking(AsyncClient.decision)
    decisions = _iterating(AsyncClient.decisions)
    image = _blocking(AsyncClient.image)
    final_labels = _blocking(AsyncClient.final_labels)
    cancel = _blocking(AsyncClient.cancel)
    erase = _blocking(AsyncClient.erase)
    erase_by_reference = _blocking(AsyncClient.erase_by_reference)
    correct = _blocking(AsyncClient.correct)
    feedback = _blocking(AsyncClient.feedback)
    events = _blocking(AsyncClient.events)
    queues = _blocking(AsyncClient.queues)
    list_reviews = _blocking(AsyncClient.list_reviews)
    claim = _blocking(AsyncClient.claim)
    resolve = _blocking(AsyncClient.resolve)
    escalate = _blocking(AsyncClient.escalate)
    release = _blocking(AsyncClient.release)
    renew = _blocking(AsyncClient.renew)
    reviews = _iterating(AsyncClient.reviews)
