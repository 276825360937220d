"""A broker for machines that have none."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from amqtt.broker import Broker


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        port: int = server.getsockname()[1]
    return port


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Run amqtt on loopback, in a thread, and give its port."""
    for noisy in ("amqtt", "transitions"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    port = free_port()

    async def start() -> Broker:
        broker = Broker(
            {
                "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
                "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
            }
        )
        await broker.start()
        return broker

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        broker, loop = runner.run(start()), runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield port
        finally:
            with suppress(TimeoutError):  # a client that never hangs up must not keep us here
                asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(timeout=3)
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
