"""Remote requests and their responses."""

import msgspec

LIMIT_BYTES = 1024


class Body(msgspec.Struct, forbid_unknown_fields=True):
    architecture: str | None = None
    transaction: str | int | None = None


class Request(msgspec.Struct):
    action: str  # pin, unpin or reload
    body: Body = msgspec.field(default_factory=Body)
    problem: str | None = None  # why it cannot be carried out

    def response(self, data: object = None, error: str | None = None) -> bytes:
        outcome = {"status": "error", "error": error} if error else {"status": "ok", "data": data}
        echo = {} if self.body.transaction is None else {"transaction": self.body.transaction}
        return msgspec.json.encode(outcome | echo)


def parse_request(action: str, payload: bytes) -> Request:
    if len(payload) > LIMIT_BYTES:
        return Request(action, problem=f"a request may hold at most {LIMIT_BYTES} bytes")
    try:
        body = msgspec.json.decode(payload.strip() or b"{}", type=Body)
    except (ValueError, msgspec.DecodeError) as error:
        return Request(action, problem=f"a request is empty or a JSON object: {error}")
    if action == "pin" and not body.architecture:
        return Request(action, body, 'pin needs {"architecture": NAME}')
    return Request(action, body)
