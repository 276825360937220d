import json
import os
import select
import socket
from contextlib import closing

import numpy as np
import pytest

from fusewise.config.inputs import Source
from fusewise.sources import open_source
from support.boards import AXES, Sketch, csv_text, iio_tree, make_config, noise
from support.broker import broker, listen, until


def gather(port, enough):
    data = bytearray()
    until(lambda: data.extend(port.read()) or enough(bytes(data)))
    return bytes(data)


def to_the_end(port, error):
    data = bytearray()
    with pytest.raises(error):
        until(lambda: data.extend(port.read()))
    return bytes(data)


def test_a_serial_port_is_ours_alone_and_says_when_it_is_unplugged():
    with Sketch(lambda _: b"1,2\n", 100) as sketch, closing(open_source(Source(sketch.port))) as port:
        assert gather(port, bool).startswith(b"1,2\n")
        with pytest.raises(OSError, match="in use"):
            open_source(Source(sketch.port))
        sketch.unplug()
        to_the_end(port, OSError)


def test_a_missing_port_is_an_error_to_wait_out(tmp_path):
    with pytest.raises(OSError, match="no such port"):
        open_source(Source(str(tmp_path / "ttyUSB0")))


def test_tcp_hands_over_the_last_bytes_before_it_reports_the_close():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = open_source(Source(f"tcp://127.0.0.1:{server.getsockname()[1]}"))
        with closing(port):
            with server.accept()[0] as peer:
                assert port.read() == b""
                peer.sendall(b"1,2\n" * 5000)
            assert to_the_end(port, OSError) == b"1,2\n" * 5000


def test_a_named_pipe_outlasts_its_writers(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with closing(open_source(Source(str(tmp_path / "pipe")))) as port:
        for line in (b"1\n", b"2\n"):
            (tmp_path / "pipe").write_bytes(line)
            assert (port.read(), port.read()) == (line, b"")


def test_a_file_is_played_whole_and_then_ends(tmp_path):
    (tmp_path / "walk.csv").write_text(text := csv_text(noise(20)))
    config = make_config({"url": str(tmp_path / "walk.csv")})
    with closing(open_source(config.sources[0], config)) as port:
        assert to_the_end(port, EOFError).split() == text.encode().split()


def test_a_file_keeps_to_its_own_times(tmp_path):
    (tmp_path / "walk.csv").write_text(csv_text([[n * 10, *[n] * 6] for n in range(100)], ["time_s", *AXES]))
    config = make_config({"url": str(tmp_path / "walk.csv"), "time": "time_s", "columns": []})
    with closing(open_source(config.sources[0], config)) as port:
        data = gather(port, lambda data: b"\n0," in data)
        select.select([port], [], [], 0.2)
        assert (data + port.read()).count(b"\n") < 6


def test_mqtt_messages_become_lines_and_a_retained_one_is_no_sample(tmp_path):
    with broker(tmp_path) as url, listen(url) as other:
        other.client.publish("nodes/a", b"old", qos=1, retain=True).wait_for_publish()
        with closing(open_source(Source(f"{url}/nodes/+"))) as port:
            data = gather(port, lambda data: other.client.publish("nodes/a", b"1,2") and data)
            other.client.publish("nodes/b", json.dumps({"a": [1, 2]}, indent=1))
            data += gather(port, lambda data: b"}" in data)
    assert data.startswith(b"1,2\n")
    assert json.loads(data.splitlines()[-1]) == {"a": [1, 2]}


def test_a_lost_broker_is_an_error_to_wait_out(tmp_path):
    with broker(tmp_path) as url:
        port = open_source(Source(f"{url}/nodes/a"))
    with closing(port):
        to_the_end(port, OSError)


def test_an_iio_chip_is_found_by_name_and_scaled(tmp_path, monkeypatch):
    chip = iio_tree(tmp_path)
    monkeypatch.setenv("FUSEWISE_IIO_ROOT", str(tmp_path))
    with pytest.raises(OSError, match="found: ads1115, mpu6050"):
        open_source(Source("iio://bme680"))
    with closing(open_source(Source("iio://mpu6050", rate_hz=100))) as port:
        sample = json.loads(gather(port, bool).splitlines()[0])
        np.testing.assert_allclose([sample["accel_z (m/s2)"], sample["temp"]], [9.7976, 30647], rtol=1e-4)
        chip.rename(tmp_path / "gone")
        to_the_end(port, OSError)
