"""A relay between the daemon and the broker that notes which decisions the broker has acknowledged."""

import json
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

PUBLISH, PUBACK = 3, 4


def relay(source, sink, note):
    """Pass MQTT packets on, showing each to `note` first."""
    with suppress(OSError, IndexError), source.makefile("rb") as stream:
        while True:
            head = stream.read(2)
            while head[-1] & 0x80:
                head += stream.read(1) or b"\0"
            size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(head[1:]))
            if len(body := stream.read(size)) < size or len(head) < 2:
                break
            note(head[0] >> 4, body)
            sink.sendall(head + body)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def tap(server):
    """Gives a URL for the daemon, and a growing list of the decisions acknowledged through it."""
    acknowledged = []

    def serve(device, *_):
        sent = {}

        def note(kind, body):
            if kind == PUBLISH:
                end = 2 + int.from_bytes(body[:2])
                if body[:end].endswith(b"/decision"):
                    sent[body[end : end + 2]] = json.loads(body[body.index(b"{", end + 2) :])
            elif kind == PUBACK and body[:2] in sent and body[2:3] < b"\x80":  # MQTT 5 may add a reason
                acknowledged.append(sent.pop(body[:2]))

        with suppress(OSError), socket.create_connection(("127.0.0.1", server.port)) as broker:
            threading.Thread(target=relay, args=(device, broker, note), daemon=True).start()
            relay(broker, device, note)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), serve) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield f"mqtt://127.0.0.1:{listener.server_address[1]}", acknowledged
        finally:
            listener.shutdown()
