"""TLS, logins and access rules, against the example broker in deploy/."""

import ssl
from contextlib import closing

import pytest

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.messages import State
from fusewise.publishing.client import make_client
from fusewise.publishing.publisher import Publisher
from support.broker import Mosquitto, authority, certificate, example_settings, listen, login, needs, until

pytestmark = [needs("mosquitto"), needs("mosquitto_passwd"), needs("openssl")]


@pytest.fixture
def example(tmp_path):
    return example_settings(tmp_path, ["waist", "wrist", "monitor"])


def start(mqtt, folder, name="waist"):
    said = []
    publisher = Publisher(name, mqtt, folder, said.append, print)
    publisher.publish([State(1.0, "walking")])
    publisher.start()
    return closing(publisher), said


def test_a_device_speaks_over_tls_and_only_for_itself(tmp_path, example, monkeypatch):
    settings, port = example
    url, ca = f"mqtts://127.0.0.1:{port}", tmp_path / "certs/broker.crt"
    monkeypatch.setenv("SECRET", "waist-secret")
    mqtt = Mqtt(url, "waist", password_env="SECRET", ca_file=ca)
    with Mosquitto(tmp_path, settings), listen(url, ca_file=ca, **login(tmp_path, "monitor")) as heard:
        with start(mqtt, tmp_path, name="wrist")[0]:
            pass
        with start(mqtt, tmp_path)[0]:
            heard.wait("state")
    assert {message.device for message in heard} == {"waist"}


@pytest.mark.parametrize(
    ("host", "trusted", "user", "complaint"),
    [
        ("127.0.0.1", False, "waist", "certificate verify failed"),
        ("localhost", True, "waist", "mismatch"),
        ("127.0.0.1", True, "stranger", "Not authorized"),
    ],
)
def test_a_wrong_certificate_or_password_is_named(tmp_path, example, host, trusted, user, complaint):
    settings, port = example
    ca = tmp_path / "certs/broker.crt" if trusted else None
    with Mosquitto(tmp_path, settings):
        running, said = start(Mqtt(f"mqtts://{host}:{port}", ca_file=ca, **login(tmp_path, user)), tmp_path)
        with running:
            until(lambda: said)
    assert complaint in said[0]
    assert "-secret" not in said[0]


@pytest.mark.parametrize(
    ("host", "signer", "complaint"),
    [("127.0.0.1", "certs", None), ("localhost", "certs", "mismatch"), ("127.0.0.1", ".", "verify failed")],
)
def test_an_authority_made_by_mosquittos_manual(tmp_path, example, monkeypatch, host, signer, complaint):
    def as_in_python_3_13(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    authority(tmp_path / "certs")
    settings, port = example
    ca = tmp_path / "certs/ca.crt" if signer == "certs" else authority(tmp_path)
    with Mosquitto(tmp_path, settings) as server, listen(server.url, **login(tmp_path, "monitor")) as heard:
        running, said = start(
            Mqtt(f"mqtts://{host}:{port}", ca_file=ca, **login(tmp_path, "waist")), tmp_path
        )
        with running:
            until(lambda: said or heard)
    assert complaint in said[0] and not heard if complaint else heard and not said


def test_a_client_certificate_stands_in_for_a_password(tmp_path, example):
    settings, port = example
    for line in ("cafile", "require_certificate", "use_identity"):
        settings = settings.replace(f"# {line}", line)
    crt, key = certificate(tmp_path, "waist")
    (tmp_path / "certs/authority.crt").write_bytes(crt.read_bytes())
    url, ca = f"mqtts://127.0.0.1:{port}", tmp_path / "certs/broker.crt"
    with Mosquitto(tmp_path, settings) as server, listen(server.url, **login(tmp_path, "monitor")) as heard:
        running, said = start(Mqtt(url, ca_file=ca), tmp_path)
        with running:
            until(lambda: said)
        assert not heard
        with start(Mqtt(url, ca_file=ca, cert_file=crt, key_file=key), tmp_path)[0]:
            heard.wait("state")


@pytest.mark.parametrize("key", ["ca_file", "cert_file", "password_file"])
def test_a_missing_file_is_named(tmp_path, key):
    with pytest.raises(UserError, match=f"{key} .*absent"):
        make_client(Mqtt("mqtts://host", "me", **{key: tmp_path / "absent"}))
