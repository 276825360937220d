"""The device's pipeline over a recording, at full speed."""

from collections.abc import Iterator
from pathlib import Path

from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.messages import Message
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise.recordings.reading import stream


def replay(config: Config, recording: Path | str, pin: str | None = None) -> Iterator[Message]:
    """All that the device would say, ending with its health. Times are seconds into the recording."""
    pipeline = Pipeline(config, load_model(config))
    pipeline.pin(pin)
    end = 0.0
    for block in stream(config, Path(recording)):
        yield from pipeline.push(block)
        end = block.times[-1] if len(block.times) else end
    if not pipeline.seq:
        raise UserError(
            f"{recording} holds no whole window; it needs {config.window_samples} samples in a row"
        )
    yield pipeline.health(end)
