"""The example broker in deploy/, with the example Telegraf settings and the example of two nodes."""

import time
import tomllib
from contextlib import ExitStack, closing
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from fusewise.config import parse_config
from fusewise.sources import open_source
from support.broker import Mosquitto, example_settings, listen, login, needs, until

pytestmark = [needs("mosquitto"), needs("mosquitto_passwd"), needs("openssl")]

ROOT = Path(__file__).parents[2]
METRIC_BATCH_SIZE = 1000  # Telegraf's default


def test_telegraf_gets_whole_batches_and_never_waits_for_its_flush_interval(tmp_path):
    """A stand-in that, like Telegraf, acknowledges messages only when it has stored a batch of them."""
    (wanted,) = tomllib.loads((ROOT / "deploy/telegraf.conf").read_text())["inputs"]["mqtt_consumer"]
    assert wanted["max_undelivered_messages"] >= METRIC_BATCH_SIZE
    telegraf = Client(CallbackAPIVersion.VERSION2, wanted["client_id"], clean_session=False, manual_ack=True)
    telegraf.username_pw_set(wanted["username"], "telegraf-secret")
    batch, stored, subscribed = [], [], []

    def on_message(_client, _data, message):
        batch.append(message)
        if len(batch) == METRIC_BATCH_SIZE:
            for one in batch:
                telegraf.ack(one.mid, one.qos)
                stored.append(int(one.payload))
            batch.clear()

    telegraf.on_message, telegraf.on_subscribe = on_message, lambda *_: subscribed.append(True)
    with (
        Mosquitto(tmp_path, example_settings(tmp_path, ["waist", "telegraf"])[0]) as server,
        listen(server.url, "nobody", **login(tmp_path, "waist")) as device,
        ExitStack() as stack,
    ):
        telegraf.connect("127.0.0.1", server.port)
        telegraf.subscribe([(topic, wanted["qos"]) for topic in wanted["topics"]])
        telegraf.loop_start()
        stack.callback(telegraf.loop_stop)
        stack.callback(telegraf.disconnect)
        until(lambda: subscribed)
        for number in range(5000):
            device.client.publish("fusewise/waist/decision", number, qos=1)
        until(lambda: len(stored) == 5000, 30)
    assert stored == list(range(5000))


def test_the_two_nodes_reach_their_device_and_nobody_can_speak_for_them(tmp_path):
    text = (ROOT / "device_configs/two-mqtt-nodes.toml").read_text()
    users = ["body", "wrist", "ankle", "waist"]
    with Mosquitto(tmp_path, example_settings(tmp_path, users)[0]) as server, ExitStack() as stack:
        heard = {
            user: stack.enter_context(listen(server.url, user, **login(tmp_path, user))) for user in users
        }
        text = text.replace("# username", "username").replace("# password_file", "password_file")
        config = parse_config(text.replace("mqtt://127.0.0.1:1883", server.url), tmp_path)
        for source in config.sources:
            port, data = stack.enter_context(closing(open_source(source, config))), b""
            deadline = time.monotonic() + 30
            while data.count(b"\n") < 3 * len(users) and time.monotonic() < deadline:
                for user in users:
                    heard[user].client.publish(f"nodes/{source.name}", user, qos=1).wait_for_publish()
                data += port.read()
            assert set(data.decode().split()) == {source.name}
        heard["body"].client.publish("fusewise/body/doctor", "1", qos=1)
        assert heard["body"].wait("doctor") == [1]
