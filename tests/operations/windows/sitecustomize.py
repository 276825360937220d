"""On PYTHONPATH, this takes from Python what Windows lacks, in child processes too."""

import asyncio  # noqa: F401  (it, subprocess and pyserial have a Windows half, so they keep their POSIX one)
import os
import select
import signal
import socket
import stat
import subprocess  # noqa: F401
import sys
from types import SimpleNamespace

import serial.serialposix

serial.serialposix.os = SimpleNamespace(**vars(os))
serial.serialposix.select = SimpleNamespace(**vars(select))

sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"]))
for module, names in {
    os: "fork geteuid getuid mkfifo openpty set_blocking sync ttyname",
    signal: "SIGALRM SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 SIGUSR2",
    socket: "MSG_DONTWAIT",
}.items():
    for name in names.split():
        delattr(module, name)

real_select, real_read, real_write = select.select, os.read, os.write


def is_socket(file):
    return stat.S_ISSOCK(os.fstat(file if isinstance(file, int) else file.fileno()).st_mode)


def select_sockets(readers, writers, others, timeout=None):
    files = [*readers, *writers, *others]
    if not files or not all(map(is_socket, files)):
        raise OSError(10038, "select takes one or more sockets, and nothing else")
    return real_select(readers, writers, others, timeout)


def for_files_only(real):
    def call(descriptor, *arguments):
        if is_socket(descriptor):
            raise OSError(9, "a socket is no file")
        return real(descriptor, *arguments)

    return call


select.select, os.read, os.write = select_sockets, for_files_only(real_read), for_files_only(real_write)
