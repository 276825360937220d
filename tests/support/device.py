"""A real daemon, fed by a pseudo-terminal that can be unplugged."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import termios
import tomllib
import tty

import tomli_w

from fusewise.config import load_config
from support.broker import until

FUSEWISE = [sys.executable, "-m", "fusewise"]


class Board:
    """A serial port at `path`."""

    def __init__(self, path):
        self.path, self.master = path, None
        self.plug()

    def plug(self):
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.path.symlink_to(os.ttyname(self._slave))

    def unplug(self):
        if self.master is not None:
            self.path.unlink()
            os.close(self.master)
            os.close(self._slave)
            self.master = None

    def write(self, data):
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self.master, rest[:65536]) :]

    def unread(self):
        return int.from_bytes(fcntl.ioctl(self._slave, termios.FIONREAD, bytes(4)), sys.byteorder)


class Device:
    """A copy of a trained config and its bundle in `folder`, reading `board` and publishing to `url`."""

    def __init__(self, trained_config, folder, url=None, **mqtt):
        folder.mkdir(exist_ok=True)
        self.folder, self.process = folder, None
        self.board = Board(folder / "port")
        self.config, self.bundle = folder / "device.toml", folder / "device.fusewise"
        shutil.copyfile(load_config(trained_config).bundle, self.bundle)
        self.table = tomllib.loads(trained_config.read_text()) | {"bundle": self.bundle.name}
        self.table["sources"][0]["url"] = str(self.board.path)
        self.table.pop("mqtt", None)
        if url:
            paths = {key: str(value) for key, value in mqtt.items() if key.endswith("_file")}
            self.table["mqtt"] = {"url": url, **mqtt, **paths}
        self.name = self.table["name"]
        self.save()

    def save(self):
        self.config.write_text(tomli_w.dumps(self.table))

    def start(self, *options, command=FUSEWISE, **environment):
        with (self.folder / "out").open("w") as out, (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*command, "run", self.config, *options], stdout=out, stderr=log, env=os.environ | environment
            )
        self.expect("Ready")
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def expect(self, text, count=1):
        """Wait until the log holds `text` that many times."""
        until(lambda: self.process.poll() is not None or self.log.count(text) >= count)
        assert self.log.count(text) >= count, self.log

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.stop(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.board.unplug()
