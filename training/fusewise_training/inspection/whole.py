"""`inspect` on one recording: its timeline, and a draft of its spans."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.model.loading import load_model
from fusewise.model.model import Model
from fusewise.recordings.entries import Entry, find_entries
from fusewise.recordings.reading import Recording
from fusewise.recordings.spans.times import clock_face, parse
from fusewise_training.inspection import lanes
from fusewise_training.inspection.draft import draft_rows, write_draft
from fusewise_training.inspection.timeline import View, draw

log = logging.getLogger(__name__)


def parse_view(start: str | None, end: str | None) -> View:
    view = _seconds(start) if start else 0, _seconds(end) if end else math.inf
    if view[1] <= view[0]:
        raise UserError("--to must be later than --from")
    return view


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if (moment := parse(text, ".")).kind in ("number", "m:s", "h:m:s") and moment.value >= 0:
            return moment.value
    raise UserError(f"{text} is not a time from the start; write seconds, mm:ss or h:mm:ss")


def only_entry(config: Config, root: Path, pattern: str | None, recordings: list[Recording]) -> Entry | None:
    """The one recording under `root`; None if there are several."""
    if len({one.name for one in recordings}) > 1:
        return None
    entries = find_entries(config, root, pattern)
    return entries[0] if len(entries) == 1 else None


def show(
    config: Config, entry: Entry, picture: Path, view: View, draft: Path | None, decide: bool
) -> Iterator[str]:
    """Draw it and write its draft, and say what was done. `decide` if the config is the user's own."""
    pieces, path = entry.load(config), entry.take[0].sheet.path
    duration = lanes.end_of(config, pieces[-1])
    if view[0] >= duration:
        raise UserError(f"{path} lasts only {clock_face(duration)}; give an earlier --from")
    shown = {"spans" if entry.spans else "given": lanes.given(config, pieces)}
    scores, model = None, _model(config, needed=bool(draft)) if decide else None
    if model:
        shown["label"], shown["state"], scores = lanes.decided(config, model, pieces)
    shown = {name: lane for name, lane in shown.items() if lane}
    letters = draw(
        config, pieces, shown, scores, (view[0], min(view[1], duration)), entry.origin.name, picture
    )
    yield f"Drew the recording in {picture}"
    yield from letters.key()
    wanted = path.with_name(f"{path.stem}.spans.csv")
    if draft:
        write_draft(draft, rows := draft_rows(config, shown.get("label", [])))
        yield f"Wrote {len(rows)} spans to {draft}; {sum(not row[2] for row in rows)} doubtful have no label."
        yield f"Correct them before you train: `train` takes them from {wanted}."
    elif "spans" not in shown and "given" not in shown and not (model and model.manifest.normal):
        yield f"To label parts of it, write lines of start,end,label in {wanted}."
        yield "If all of it is a machine running as it should, `train --normal` needs no labels."


def is_normal(config: Config) -> bool:
    """Whether its bundle is one of normal operation, so that classes and labels do not matter."""
    with suppress(UserError):
        return bool(load_model(config).manifest.normal)
    return False


def _model(config: Config, needed: bool) -> Model | None:
    """A bundle that is missing or stale does not keep the signal from being drawn."""
    try:
        return load_model(config)
    except UserError as error:
        if needed:
            raise
        log.warning("No decisions are drawn: %s", error)
        return None
