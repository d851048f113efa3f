"""Starts the service: the runner watches the cameras, with the web server beside them."""

from __future__ import annotations

import asyncio
import gc
import logging
import os
import socket
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from stream.core.errors import FacestreamError
from stream.core.stopping import POLL_S
from stream.running import Job, run_job
from stream.running.feeds import Feeds
from stream.service.access import TOKEN_VARIABLE, Access, own_token
from stream.service.app import make_app
from stream.service.board import Board
from stream.service.config import Config
from stream.service.desk import Desk
from stream.store.gallery import Gallery

_STALLED_CLIENT_MS = 60_000
"""A client that takes nothing for this long is dropped, on systems that can do so."""
_SHORT_TOKEN = 16
_COLLECT_EVERY_S = 5.0

log = logging.getLogger(__name__)


def serve(config: Config) -> None:
    """Until it is stopped."""
    if config.log == os.devnull:
        raise FacestreamError(f"{config.log}: the service needs a log to show")
    job = Job(
        list(config.cameras),
        log=config.log,
        sightings=config.sightings or str(Path(config.log).parent / "sightings"),
        keep_days=config.keep_days,
        wait=True,
        mqtt=config.mqtt,
        webhooks=config.webhooks,
    )
    titles = [camera.title for camera in job.cameras]
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise FacestreamError(f"{twice[0]}: two cameras have that name; give each its own")
    gallery = Gallery(config.gallery, config.recogniser)
    threadpool_limits(1)  # BLAS's idle threads would spin on the cameras' cores.
    with _listening(config.host, config.port) as listener:
        gallery.create()
        summary = run_job(job, gallery, config.settings, _WebService(listener, titles))
    log.info("%s The log is %s", summary, config.log)


class _WebService:
    def __init__(self, listener: socket.socket, cameras: list[str]) -> None:
        self._listener, self.sink = listener, Board(cameras)
        self._given_token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self._token = self._given_token or own_token()

    def serve(self, feeds: Feeds) -> None:
        assert feeds.keeper
        self.sink.on_tick = feeds.keeper.tidy_if_due
        try:
            asyncio.run(self._serve(feeds))
        finally:
            feeds.stopper.stop()

    async def _serve(self, feeds: Feeds) -> None:
        self.sink.attach()
        desk = Desk(feeds, self.sink, Access(self._token))
        # No access log: an address may hold the token.
        options = uvicorn.Config(
            make_app(desk),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_worth_telling)
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
        server = uvicorn.Server(options)
        serving = asyncio.create_task(server.serve([self._listener]))
        self._introduce(desk)
        collecting = asyncio.create_task(_collect_garbage())
        while not (feeds.stopper.requested or serving.done()):
            await asyncio.sleep(POLL_S)
        collecting.cancel()
        self.sink.end_streams()
        server.should_exit = True
        await serving

    def _introduce(self, desk: Desk) -> None:
        host, port = self._listener.getsockname()[:2]
        is_everywhere, is_local = host in ("0.0.0.0", "::"), host.startswith(("127.", "::1"))
        shown = socket.gethostname() if is_everywhere else f"[{host}]" if ":" in host else host
        log.info(
            "A colour face of each visit is kept in %s for %g days; --keep-days changes that.",
            *(desk.sightings.folder, desk.sightings.keep_days()),
        )
        if not is_local:
            log.info("Other computers can connect, without encryption unless TLS is put in front.")
            if len(self._token) < _SHORT_TOKEN:
                log.warning("the token is short enough to be guessed")
        if self._given_token:
            log.info("Open http://%s:%d/ and give it $%s", shown, port, TOKEN_VARIABLE)
        else:
            log.info("Open http://%s:%d/?token=%s", shown, port, self._token)


async def _collect_garbage() -> None:
    """A request that fails leaves its pictures in a cycle, and too few objects to prompt this."""
    gc.freeze()  # The modules, which would make each search slow enough to delay the cameras.
    while True:
        await asyncio.sleep(_COLLECT_EVERY_S)
        gc.collect()


def _is_worth_telling(record: logging.LogRecord) -> bool:
    """At the end, the requests of stalled clients are cancelled, which is no fault."""
    was_cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (was_cancelled or "timeout graceful shutdown" in str(record.msg))


def _listening(host: str, port: int) -> socket.socket:
    """Before anything else starts, so that a second service changes nothing."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise FacestreamError(f"cannot listen on {host}:{port}: {cause}") from None
    # Connections inherit these. asyncio sets the first only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STALLED_CLIENT_MS)
    return listener
