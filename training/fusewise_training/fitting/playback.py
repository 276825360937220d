"""Ready-cut windows through the device's pipeline."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from fusewise.base.samples import Windows
from fusewise.config import Config
from fusewise.messages import Decision, Message
from fusewise.model.model import Model
from fusewise.pipeline import Pipeline


def end_to_end(config: Config) -> Config:
    """For windows that do not overlap."""
    return replace(config, window=config.window and replace(config.window, hop_s=None))


def play(config: Config, model: Model, stream: Iterable[Windows], pin: str | None = None) -> list[Message]:
    pipeline = Pipeline(config, model)
    pipeline.pin(pin)
    return [message for windows in stream for message in pipeline.decide(windows)]


def decisions(messages: Sequence[Message]) -> list[Decision]:
    return [message for message in messages if isinstance(message, Decision)]
