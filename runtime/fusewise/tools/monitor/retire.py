"""Taking a device off the broker."""

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.publishing.discovery import discovery_topic
from fusewise.publishing.subscription import TIMEOUT_S, subscribe
from fusewise.tools.deploy.permission import try_publishing


def retire(mqtt: Mqtt, name: str) -> None:
    """Clear its retained topics, which removes it from monitors and from Home Assistant."""
    topics = [f"fusewise/{name}/{topic}" for topic in ("state", "info", "health", "availability")]
    verdict, text = try_publishing(mqtt, name)  # the clearing below is acknowledged even if it is dropped
    if verdict == "refused":
        raise UserError(f"{name} was not cleared: the broker {mqtt.url} {text}")
    with subscribe(mqtt, lambda _: None, name) as client:
        for topic in [discovery_topic(mqtt.discovery_prefix, name), *topics]:
            sent = client.publish(topic, b"", qos=1, retain=True)
            sent.wait_for_publish(TIMEOUT_S)
            if not sent.is_published():
                raise UserError(f"the broker {mqtt.url} did not acknowledge clearing {topic}; try again")
