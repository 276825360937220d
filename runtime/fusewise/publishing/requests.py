"""Requests to a running device, and their responses."""

from collections.abc import Callable
from typing import Annotated

import msgspec
from msgspec import Meta

LIMIT_BYTES = 1024
PART_BYTES = 40_000  # of a lesson in one message, which is then under 64 kB
LESSON_LIMIT_BYTES = 64_000  # of a request to teach
MAX_SEQS = 200

Seconds = Annotated[float, Meta(gt=0, le=1e6)]
Count = Annotated[int, Meta(ge=0, lt=2**62)]
Seqs = Annotated[list[Count], Meta(min_length=1, max_length=MAX_SEQS)]  # in TeachBody, `list` is a field


class Body(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    architecture: str | None = None
    transaction: str | int | None = None


class TeachBody(Body):
    """A `label` for the last `seconds` or for some decisions; or one of the other keys."""

    label: str | None = None
    seconds: Seconds | None = None
    next: Seconds | None = None  # or for so many seconds from now, as a learning period
    seq: Count | Seqs | None = None
    boot: str | None = None  # the run that `seq` is from
    lesson: bytes | None = None  # all of one; or the next part of one whose whole has this SHA-256:
    digest: str | None = None
    start: Count = 0  # the part's first byte
    undo: bool = False
    forget: bool | int = False  # every lesson, or the one with this number
    list: bool = False

    def __post_init__(self) -> None:
        asked = (
            self.label is not None,
            self.lesson is not None,
            self.undo,
            self.forget is not False,
            self.list,
        )
        if sum(asked) != 1:
            raise ValueError('teach needs {"label": NAME}, or one of "undo", "forget", "list" and "lesson"')
        if sum(each is not None for each in (self.seconds, self.next, self.seq)) > (self.label is not None):
            raise ValueError('a "label" is for one of "seconds", "next" and "seq", and those need a "label"')


class ClipBody(Body):
    seq: Count | None = None
    seconds: Seconds | None = None
    start: Count | None = None  # the row to go on from, or the byte of a lesson
    boot: str | None = None  # the run that `seq` or `start` is from
    doubtful: bool = False  # list the decisions that were novel or unsure
    lesson: int | None = None  # fetch this one


BODIES = {"teach": TeachBody, "clip": ClipBody}


class Request(msgspec.Struct):
    action: str  # pin, unpin, reload, teach or clip
    body: Body = msgspec.field(default_factory=Body)
    problem: str | None = None  # why it cannot be carried out
    reply: Callable[[bytes], None] | None = None  # takes the response, if that is not to be published

    def response(self, data: object = None, error: str | None = None) -> bytes:
        outcome = {"status": "error", "error": error} if error else {"status": "ok", "data": data}
        echo = {} if self.body.transaction is None else {"transaction": self.body.transaction}
        return msgspec.json.encode(outcome | echo)


class _Transaction(msgspec.Struct):
    transaction: str | int | None = None


def parse_request(action: str, payload: bytes) -> Request:
    limit, body = LESSON_LIMIT_BYTES if action == "teach" else LIMIT_BYTES, Body()
    if len(payload) > limit:
        return Request(action, problem=f"a request may hold at most {limit} bytes")
    try:  # the transaction first, so that a refusal carries it
        body.transaction = msgspec.json.decode(payload.strip() or b"{}", type=_Transaction).transaction
        body = msgspec.json.decode(payload.strip() or b"{}", type=BODIES.get(action, Body))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        form = "a JSON object" if action in BODIES else "empty or a JSON object"
        return Request(action, body, f"a request is {form}: {error}")
    if action == "pin" and not body.architecture:
        return Request(action, body, 'pin needs {"architecture": NAME}')
    return Request(action, body)
