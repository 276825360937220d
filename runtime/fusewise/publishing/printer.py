"""Where messages go when the config names no broker."""

import sys
from collections.abc import Sequence

import msgspec

from fusewise.messages import Message
from fusewise.publishing.requests import Request


class Printer:
    """One flat JSON line a message on standard output, with its `topic` added."""

    backlog = dropped = 0

    def start(self) -> None:
        pass

    def publish(self, messages: Sequence[Message]) -> None:
        for message in messages:
            fields = msgspec.json.encode(message)[1:]
            line = b'{"topic":"%b",%b\n' % (message.topic.encode(), fields)
            while line:  # a signal can cut a write short, if the output is unbuffered
                line = line[sys.stdout.buffer.write(line) :]
        sys.stdout.buffer.flush()

    def respond(self, request: Request, data: object = None, error: str | None = None) -> None:
        """There are no requests without a broker."""

    def close(self, hurry: bool = True) -> None:
        pass
