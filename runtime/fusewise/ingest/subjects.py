"""Sketches that print x, y and z for several sensors say whose they are in a title or a tag."""

import re

from fusewise.ingest.lines import Reading, cells, numbered, words

_AXIS = re.compile(r"[xyzXYZ]\d?")


class Subjects:
    def __init__(self) -> None:
        self.title = ""  # said on an earlier line

    def qualify(self, line: str, readings: list[Reading]) -> Reading | None:
        """The line's values under names such as gyro_x; None if it has no subject. Give it every line."""
        if len(readings) != 1:
            return None
        names, values, _, _, subject = reading = readings[0]
        if names:
            if not any(map(_AXIS.fullmatch, names[:4])):
                self.title = names[-1][:-2] if names[-1].endswith(("_x", "_y")) else ""
                return None
            subject = subject or self.title
            names = tuple(f"{subject}_{name[0]}" if _AXIS.fullmatch(name) else name for name in names)
        elif all(value is None or value != value for value in values):
            self.title = "_".join(words(line[:40]))
        else:
            subject, self.title = self.title, ""
            if values[0] is None:
                subject, values = "_".join(words(cells(line)[0][:40])), values[1:]
            names = tuple(numbered(subject, len(values))) if subject else ()
        return reading._replace(names=names, values=values, tag=subject) if subject else None
