"""The daemon's one loop. Whatever can block (opening, loading, the network, the disk) happens elsewhere."""

import logging
import os
import secrets
import select
import signal
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from fusewise.base.samples import END
from fusewise.base.wakeup import Wakeup
from fusewise.config import Config
from fusewise.daemon import local
from fusewise.daemon.bundles import Bundles
from fusewise.daemon.clips import Clips
from fusewise.daemon.draining import Drainer
from fusewise.daemon.feed import Feed
from fusewise.daemon.jobs import Jobs
from fusewise.daemon.lessons import Lessons
from fusewise.daemon.mountings import MountingMemory
from fusewise.daemon.notify import notify
from fusewise.daemon.problems import ProblemLog
from fusewise.daemon.schedule import FULL_BYTES, ReadSchedule
from fusewise.daemon.wall import WallClock
from fusewise.errors import UserError
from fusewise.messages import UNKNOWN, Decision, Event, Health, Message, State
from fusewise.model.memory import be_frugal, trim
from fusewise.model.model import Model
from fusewise.pipeline import Pipeline
from fusewise.publishing.outlet import open_outlet
from fusewise.publishing.requests import ClipBody, Request, TeachBody
from fusewise.sources import open_source
from fusewise.sources.headers import HeaderMemory
from fusewise.sources.reader import wait
from fusewise.teaching.learning import Layer

log = logging.getLogger(__name__)

TICK_S = 0.5  # how often the pipeline is told the time while no data comes
HEALTH_S = 10.0
BATCH = 1  # windows at once, even when catching up: each takes half a megabyte while it is worked on
GRACE_S, SAVING_S = 3.0, 7.0  # from being told to stop to the exit, at most; and more to save an outbox


class Daemon:
    def __init__(self, config: Config, folder: Path, pin: str | None = None) -> None:
        """`folder` takes the outbox, the lessons and the last good bundle."""
        be_frugal()
        self._config, self._wakeup, self._problems = config, Wakeup(), ProblemLog()
        self._stopping, self._started = False, round(time.time(), 3)
        self._failure: BaseException | None = None  # what ended another thread
        self._requests: deque[Request] = deque()
        self._jobs = Jobs(self._wakeup)
        self._next_reload: list[Request | None] = []  # None stands for SIGHUP
        self._handle_signals()
        self._bundles = Bundles(config, folder, self._problems.report)
        boot, wall = secrets.token_hex(4), WallClock()
        self._clips = Clips(config, boot, wall)
        self._pipeline = Pipeline(
            config, self._bundles.load_or_fall_back(), boot, wall, BATCH, self._clips.history
        )
        if pin:
            self._pipeline.pin(pin)
        self._headers = HeaderMemory(config, folder, self._pipeline.front_end.decoders)
        self._mountings = MountingMemory(folder, self._pipeline)
        self._lessons = Lessons(
            self._pipeline, folder, self._clips, self._jobs, self._problems.report, self._publish_info
        )
        self._pipeline.teach(self._lessons.recall(self._pipeline.model), fresh=not self._mountings.restored)
        self._lessons.start()
        self._socket = local.socket_path(folder, config.name)
        self._outlet = open_outlet(config, folder, self._problems.report, self._ask)
        self._feeds = [
            Feed(source.title, partial(open_source, source, config), self._wakeup)
            for source in config.sources
        ]
        self._drainer = Drainer(self._feeds)
        self._schedule = ReadSchedule(period_s := config.signal.period, config.hop_samples * period_s)
        self._health_at = time.monotonic() + HEALTH_S
        self._published_error: str | None = None  # the last error that has been published
        self._latency_ms: float | None = None

    def run(self) -> None:
        """Until SIGTERM, SIGINT or the end of every source. Raises whatever ends one of its threads."""
        try:
            for feed in self._feeds:  # so that nothing sent after `online` is missed
                feed.await_first_attempt(1.0)
            self._tend_feeds(time.monotonic())
            self._publish_info(self._losses(time.monotonic()))
            self._outlet.start()
            self._listen()
            notify("READY=1")
            log.info("Ready: %s, with bundle %s", self._config.name, self._pipeline.info().bundle)
            wake_at = 0.0
            while not (self._stopping or self._failure or all(feed.ended for feed in self._feeds)):
                self._housekeeping(time.monotonic())
                if wake_at > time.monotonic() and not self._jobs:  # a job may make us late
                    self._sleep(wake_at)
                elif not any(feed.waiting for feed in self._feeds):
                    self._await_data()
                wake_at = self._decide()
            for feed in self._feeds:
                feed.collect()
            self._decide()
            if all(feed.ended for feed in self._feeds):  # what is held back for the samples that follow
                self._publish(self._pipeline.push(END))
        finally:
            notify("STOPPING=1")
            with suppress(OSError):
                self._socket.unlink()
            for feed in self._feeds:
                feed.close()
            if self._config.mqtt:  # the broker keeps the last state, which must not outlive the daemon
                last = self._pipeline.state(time.monotonic())
                self._outlet.publish([State(last.time, UNKNOWN, "stopped", degraded=last.degraded)])
            self._outlet.close(hurry=self._stopping)
        if self._failure:
            raise self._failure

    def _listen(self) -> None:
        try:
            if local.AVAILABLE:
                local.serve(self._socket, self._ask)
        except OSError as error:
            log.warning("`teach`, `clip` and `record` cannot reach the device by %s: %s", self._socket, error)

    def _handle_signals(self) -> None:
        def stop(*_: object) -> None:
            self._stopping = True
            # A write to an output that nobody reads would never return.
            last_resort = threading.Timer(GRACE_S + SAVING_S * bool(self._config.mqtt), os._exit, [0])
            last_resort.daemon = True
            last_resort.start()

        def fail(thread: threading.ExceptHookArgs) -> None:
            self._failure = thread.exc_value
            self._wakeup.wake()

        threading.excepthook = fail
        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGINT, stop)
        if hasattr(signal, "SIGHUP"):  # Windows has none
            signal.signal(signal.SIGHUP, lambda *_: self._next_reload.append(None))
        signal.set_wakeup_fd(self._wakeup.write_fd, warn_on_full_buffer=False)

    def _sleep(self, until: float) -> None:
        """Sleep until a window is due, waking only to empty the ports. A wake-up or a full port ends it."""
        nap_s = self._schedule.first_nap_s(time.monotonic())
        while (left := until - time.monotonic()) > 0:
            if select.select([self._wakeup], [], [], min(left, nap_s))[0]:
                self._wakeup.clear()
                until = 0
            if max(feed.collect() for feed in self._feeds) > FULL_BYTES:
                return
            nap_s = self._schedule.filling_s

    def _await_data(self) -> None:
        for size in wait(self._feeds, TICK_S, [self._wakeup.fileno()]):
            if size is None:
                self._wakeup.clear()
            else:
                self._schedule.arrived(size)

    def _decide(self) -> float:
        """Pass what has been collected through the pipeline. Gives the time until which to sleep."""
        now, chunks = time.monotonic(), [feed.take() for feed in self._feeds]
        size, messages = sum(map(len, chunks)), list[Message]()
        with self._drainer.slices(self._schedule.filling_s):
            for index, chunk in enumerate(chunks):
                messages += self._pipeline.feed(index, chunk, now) if chunk else []
        messages += self._losses(now) + self._pipeline.tick(now)
        decisions = sum(isinstance(message, Decision) for message in messages)
        if decisions:
            self._latency_ms = round((time.monotonic() - now) * 1000, 2)
        if messages:
            self._publish(messages)
        try:
            self._headers.save()
        except OSError as error:
            self._problems.report(f"a header that contradicts `columns` cannot be kept: {error.strerror}")
        try:
            self._mountings.save()
        except OSError as error:
            self._problems.report(f"the new mounting cannot be kept over a restart: {error.strerror}")
        return (
            self._schedule.wake_at(now, size, decisions, self._pipeline.front_end.due(now)) if size else now
        )

    def _losses(self, now: float) -> list[Message]:
        """Messages about sources that were just lost. When the last one ends, the daemon exits: no fault."""
        messages: list[Message] = []
        for index, feed in enumerate(self._feeds):
            if feed.newly_lost and not (feed.waiting or all(other.ended for other in self._feeds)):
                feed.newly_lost = False
                if feed.problem:
                    self._problems.report(f"waiting for {feed.name}: {feed.problem}")
                messages += self._pipeline.close(index, now)
        return messages

    def _tend_feeds(self, now: float) -> None:
        for index, feed in enumerate(self._feeds):
            if not feed.port and feed.tend(now):
                self._pipeline.front_end.reset(index)

    def _housekeeping(self, now: float) -> None:
        """Reopen ports, answer requests, reload the bundle and publish health."""
        self._tend_feeds(now)
        while self._requests:
            self._answer(self._requests.popleft())
        if self._jobs:
            with self._drainer.slices(self._schedule.filling_s):
                self._jobs.tend()
        if self._next_reload and not self._jobs:
            asked, self._next_reload = self._next_reload, []
            self._jobs.add(self._load, partial(self._finish_reload, list(filter(None, asked))))
            self._jobs.tend()
        if now >= self._health_at or self._problems.last != self._published_error:
            self._health_at = now + HEALTH_S
            self._publish([self._pipeline.health(now)])
            notify("WATCHDOG=1")

    def _publish_info(self, messages: list[Message]) -> None:
        """`info` goes first, since Home Assistant drops a state that it has not been told of."""
        pipeline, now = self._pipeline, time.monotonic()
        events = [message for message in messages if isinstance(message, Event)]
        self._publish([pipeline.info(), *events, pipeline.state(now), pipeline.health(now)])
        trim()

    def _publish(self, messages: list[Message]) -> None:
        for message in messages:
            if isinstance(message, Health):
                message.latency_ms, message.backlog = self._latency_ms, self._outlet.backlog
                message.dropped, message.started = self._outlet.dropped, self._started
                message.last_error = self._published_error = self._problems.last
        self._outlet.publish(messages)
        self._clips.watch(messages)
        self._lessons.watch(messages)

    def _ask(self, request: Request) -> None:
        """Called by other threads."""
        self._requests.append(request)
        self._wakeup.wake()

    def _answer(self, request: Request) -> None:
        respond = partial(self._respond, request)
        try:
            match request.body:
                case _ if request.problem:
                    raise UserError(request.problem)
                case TeachBody() as body:
                    self._lessons.teach(body, respond)
                case ClipBody(lesson=int(number), start=start):
                    self._lessons.fetch(number, start or 0, respond)
                case ClipBody() as body:
                    respond(self._clips.answer(body, time.monotonic()))
                case _ if request.action == "reload":
                    self._next_reload.append(request)
                case body:
                    self._pipeline.pin(name := body.architecture if request.action == "pin" else None)
                    respond({"pinned": name})
                    self._health_at = 0
        except UserError as error:
            respond(error=str(error))

    def _respond(self, request: Request, data: object = None, error: str | None = None) -> None:
        if request.reply:
            request.reply(request.response(data, error))
        else:
            self._outlet.respond(request, data, error)

    def _load(self) -> tuple[Model, Layer | None]:
        loaded, running = self._bundles.load(), self._pipeline.model
        model = running if loaded.digest == running.digest else loaded  # or lessons would hold a second copy
        return model, self._lessons.recall(model)

    def _finish_reload(self, asked: list[Request], loading: Future[tuple[Model, Layer | None]]) -> None:
        if error := loading.exception():
            self._problems.report(f"the new bundle was refused: {error}", again=True)
        else:
            ended = self._pipeline.replace(*loading.result(), now := time.monotonic())
            self._lessons.start()
            log.info("Now running bundle %s", self._pipeline.info().bundle)
            self._publish_info(ended + self._pipeline.restate(now))
        for request in asked:
            self._respond(request, {"bundle": self._pipeline.info().bundle}, str(error) if error else None)
