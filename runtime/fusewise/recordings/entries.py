"""Each take in a folder, with all that says what it shows: its path, and any spans beside it."""

from pathlib import Path
from typing import NamedTuple

from fusewise.config import Config
from fusewise.recordings.loading import Piece, load, load_timed
from fusewise.recordings.matching import Matcher
from fusewise.recordings.origins import Origin, matching, origins
from fusewise.recordings.spans.applying import apply
from fusewise.recordings.spans.pairing import pair, pair_alone
from fusewise.recordings.spans.span import Spans
from fusewise.recordings.takes import Take, app_folders, find_takes, sort_files


class Entry(NamedTuple):
    take: Take
    origin: Origin
    spans: Spans | None

    def load(self, config: Config) -> list[Piece]:
        """With each row's label and group, where columns or spans give them."""
        by_pattern = {"label": self.origin.labelled_by, "group": self.origin.grouped_by}
        columns = tuple(name for name, by in by_pattern.items() if by != "pattern")
        if not self.spans:
            return load(config, self.take, columns, strict=True)
        # With a file for each sensor, the spans go by the clock and rows of the one that they name.
        said = " ".join([self.spans.path.name, *self.spans.targets]).casefold()
        named = next((at for at, part in enumerate(self.take) if part.sheet.path.stem.casefold() in said), 0)
        pieces, base = load_timed(config, self.take, columns, strict=True, of=named)
        spans = self.spans
        if self.origin.grouped_by == "pattern":
            spans = spans._replace(spans=[span._replace(group="") for span in spans.spans])
        return apply(config, spans, pieces, base) if pieces else []


def find_entries(config: Config, root: Path, pattern: str | None = None) -> list[Entry]:
    known = Matcher(config).known
    files, span_files = sort_files(root, known)
    wanted = matching(files, root, pattern) if pattern else files
    takes = find_takes(config, wanted)
    paths = [tuple(part.sheet.path for part in take) for take in takes]
    if root.is_file():
        pairs = pair_alone(root, known)
    else:  # the spans of files that the pattern leaves out are no strays
        left_out = sorted(set(files) - set(wanted))
        emptied = {path.parent for path in left_out} - {path.parent for path in wanted}
        pairs = pair(span_files, paths + [(path,) for path in left_out], app_folders(takes), emptied)
    return [
        Entry(take, origin._replace(labelled_by="spans") if own in pairs else origin, pairs.get(own))
        for take, own, origin in zip(takes, paths, origins(config, takes, root, pattern), strict=True)
    ]
