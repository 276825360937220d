"""Real brokers on free loopback ports, and a subscriber that keeps what it hears."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from fusewise.config.outputs import Mqtt
from fusewise.publishing.subscription import subscribe
from fusewise_training.demo.broker import embedded_broker, free_port


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")


def needs(name):
    return pytest.mark.skipif(not program(name), reason=f"{name} is not installed")


def until(condition, seconds=60):
    """Wait for `condition()` to be true, and give its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    """Can be killed, frozen and started again on the same port, which `settings` calls `{port}`."""

    OPEN = "listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nset_tcp_nodelay true\n"

    def __init__(self, folder, settings=OPEN):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.file, self.log = folder / f"mosquitto-{self.port}.conf", folder / f"mosquitto-{self.port}.log"
        self.file.write_text(f"user {getpass.getuser()}\n" + settings.replace("{port}", str(self.port)))
        self.process = None

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([program("mosquitto"), "-c", self.file], stdout=log, stderr=log)
        until(lambda: self.process.poll() is not None or listening(self.port))
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.thaw()
            self.process.wait()

    def kill(self):
        self.stop(signal.SIGKILL)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Proxy:
    """Stands before a broker, and drops the packets to it that `passes(packet)` rejects."""

    def __init__(self, port, passes):
        self._port, self._passes = port, passes
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._server.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                for way in ((near, far, self._passes), (far, near, bool)):
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    @staticmethod
    def _carry(source, sink, passes):
        with suppress(OSError), source, source.makefile("rb") as stream:
            while head := stream.read(2):
                while head[-1] & 128:
                    head += stream.read(1)
                packet = head + stream.read(sum((byte & 127) << 7 * i for i, byte in enumerate(head[1:])))
                if passes(packet):
                    sink.sendall(packet)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()


def only_mqtt3(packet):
    return b"\0\4MQTT\5" not in packet[:12]


def guarded(folder, rules, queue=1000):
    """A broker on which the user `waist` has these access rules, and anyone else may do anything.

    With a `queue` of 0, mosquitto 2.0.11 also hangs up on whatever it refuses.
    """
    (folder / "rules").write_text(f"topic readwrite #\nuser waist\n{rules}\n")
    settings = Mosquitto.OPEN.replace("max_queued_messages 0", f"max_queued_messages {queue}")
    return Mosquitto(folder, f"{settings}acl_file {folder / 'rules'}\n")


@contextmanager
def broker(folder):
    """Gives the URL of mosquitto where it is installed, else of the embedded broker."""
    if program("mosquitto"):
        with Mosquitto(folder) as server:
            yield server.url
    else:
        with embedded_broker() as port:
            yield f"mqtt://127.0.0.1:{port}"


class Transcript(list):
    """`transcript.on("decision")` is every payload so far on that topic, parsed."""

    client = None

    def on(self, topic):
        payloads = [heard.payload for heard in self[:] if heard.topic == topic and heard.payload]
        return [payload.decode() if topic == "availability" else json.loads(payload) for payload in payloads]

    def wait(self, topic, count=1):
        until(lambda: sum(heard.topic == topic for heard in self[:]) >= count)
        return self.on(topic)


@contextmanager
def listen(url, device="+", **login):
    transcript = Transcript()
    with subscribe(Mqtt(url, **login), transcript.append, device) as transcript.client:
        yield transcript


def example_settings(folder, users):
    """deploy/mosquitto.conf moved into `folder`, with a password of NAME-secret for each user.

    Gives the settings, whose plain listener is `{port}`, and the port of the TLS listener.
    """
    examples, tls_port = Path(__file__).parents[2] / "deploy", free_port()
    (folder / "certs").mkdir()
    certificate(folder / "certs", "broker")
    shutil.copy(examples / "mosquitto.acl", folder)
    (folder / "passwords").write_text("".join(f"{user}:{user}-secret\n" for user in users))
    subprocess.run([program("mosquitto_passwd"), "-U", folder / "passwords"], check=True, capture_output=True)
    settings = (examples / "mosquitto.conf").read_text()
    for old, new in {
        "listener 8883": f"listener {tls_port} 127.0.0.1",
        "listener 1883": "listener {port}",
        "/etc/mosquitto": str(folder),
        "/var/lib/mosquitto": str(folder),
    }.items():
        assert old in settings
        settings = settings.replace(old, new)
    return settings, tls_port


def certificate(folder, name):
    """Self-signed, for 127.0.0.1 alone."""
    crt, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *subject, "-out", crt, "-keyout", key], check=True, capture_output=True)
    return crt, key


def authority(folder):
    """A separate authority with no extensions of its own, as mosquitto's manual makes one, and the
    broker's certificate signed by it. Gives the authority's."""

    def openssl(command):
        subprocess.run(["openssl", *command.split()], check=True, capture_output=True, cwd=folder)

    (folder / "names").write_text("subjectAltName=IP:127.0.0.1")
    openssl("req -new -x509 -days 2 -extensions v3_ca -nodes -subj /CN=ca -keyout ca.key -out ca.crt")
    openssl("req -new -nodes -subj /CN=broker -keyout broker.key -out broker.csr")
    openssl("x509 -req -in broker.csr -CA ca.crt -CAkey ca.key -days 2 -extfile names -out broker.crt")
    return folder / "ca.crt"


def login(folder, user):
    (folder / f"{user}.password").write_text(f"{user}-secret\r\n")
    return {"username": user, "password_file": folder / f"{user}.password"}
