"""Running the application on a loopback port."""

import gc
import os
import secrets
import socket
import threading
from contextlib import suppress
from typing import Self

import uvicorn

from tagfield.api.store import Store, plain_errors
from tagfield.config.serve import ServeSettings
from tagfield.core.errors import TagfieldError
from tagfield.web.guard import MAX_REQUEST_BYTES, Guard
from tagfield.web.routes import Routes

HOST = "127.0.0.1"
WATCH_SECONDS = 1


class Server:
    """It listens from the start, so `url` can be opened before `run` has begun to answer."""

    def __init__(self, store: Store, settings: ServeSettings) -> None:
        self._service, self._closing = store.recommender, threading.Event()
        self._watcher = threading.Thread(target=self._follow_builds)
        token = secrets.token_hex(16)
        self._application = Guard(Routes(store).application, token)
        try:
            self._socket = socket.create_server((HOST, settings.port))
        except OSError as error:
            raise TagfieldError(
                f"cannot listen on port {settings.port}: {os.strerror(error.errno or 0)}; "
                "choose another, or --port 0 for any free one"
            ) from None
        # asyncio sets this only on sockets that it made; without it each reply waits 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/?token={token}"

    def run(self) -> None:
        config = uvicorn.Config(
            self._application,
            http="h11",  # httptools would keep a header of any length in memory
            h11_max_incomplete_event_size=MAX_REQUEST_BYTES,
            ws="none",
            lifespan="off",
            access_log=False,  # addresses hold the token
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            workers=1,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([self._socket])

    def _follow_builds(self) -> None:
        """Even with no request, let go of a replaced build: it may hold a forgotten user."""
        build = None
        while not self._closing.wait(WATCH_SECONDS):
            newest = None
            with suppress(TagfieldError), plain_errors():
                newest = self._service.data()
            if newest is not build:
                build = newest
                gc.collect()

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._socket.close()
        self._watcher.join()
