"""What the name of a spans file says about the recording that it labels."""

import re
from pathlib import Path

_WORD = r"(?:spans?|labels?|label[-_ ]?track|annotations?|segments|regions)"
_GENERAL = re.compile(rf"{_WORD}(?: \d+)?", re.I)  # Audacity numbers its tracks
_AROUND = re.compile(rf"(.+?)[-_. ]+{_WORD}|{_WORD}[-_. ]+(.+)", re.I)
OWN_SUFFIXES = (".spans", ".labels")
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
HINT = "If it is meant to hold spans, give it the header start,end,label and save it as CSV"


def is_general(name: str) -> bool:
    """Whether a name says only that it holds spans, as `labels` does, and not for which recording."""
    return bool(_GENERAL.fullmatch(name))


def says_spans(path: Path) -> bool:
    return is_general(path.stem) or subject(path) != path.stem or path.suffix.lower() in OWN_SUFFIXES


def subject(path: Path) -> str:
    """The recording's name: `walk` for walk.spans.csv, walk_labels.txt, labels-walk.csv and walk.json."""
    match = _AROUND.fullmatch(path.stem)
    return match[1] or match[2] if match else path.stem
