"""The device's pipeline over a recording, at full speed."""

import logging
from collections.abc import Iterator
from pathlib import Path

from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.messages import Message
from fusewise.model.loading import load_model
from fusewise.model.model import Model
from fusewise.pipeline import Pipeline
from fusewise.recordings.reading import stream
from fusewise.teaching.learning import recall
from fusewise.teaching.store import LessonStore

log = logging.getLogger(__name__)


def taught_pipeline(config: Config, model: Model, lessons: LessonStore | bool = True) -> Pipeline:
    """`lessons` is a store; or True for those in the config's state folder, or False for none."""
    pipeline = Pipeline(config, model)
    if lessons:
        entries = (LessonStore.of(config) if lessons is True else lessons).entries()
        pipeline.teach(recall(config, model, entries, pipeline.turns, log.warning), fresh=True)
    return pipeline


def replay(
    config: Config, recording: Path | str, pin: str | None = None, lessons: LessonStore | bool = True
) -> Iterator[Message]:
    """All that the device would say, ending with its health. Times are seconds into the recording."""
    pipeline = taught_pipeline(config, load_model(config), lessons)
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
