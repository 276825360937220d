"""What every decoder does: bytes in, rows out, however the bytes are split."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from fusewise.base.samples import Array


class Decoder(ABC):
    def __init__(self) -> None:
        self.lines = 0  # read so far
        self.skipped = 0  # lines or frames that gave no values
        self.complaint = self.first_complaint = ""  # why the last was skipped, and the first
        self.ambiguity = ""  # the complaint about the first line that could be read in two ways
        self.breaks: list[int] = []  # the rows of the last result before which a blank line stood
        self.tick: float | None = None  # the seconds in one unit of the timestamps, where anything says
        self.contradiction: list[str] = []  # the last header, if it disagrees with the source's `columns`

    @abstractmethod
    def feed(self, chunk: bytes) -> Array:
        """float64 [n, wanted + 1]: the wanted columns, then the timestamp. NaN where missing."""

    @abstractmethod
    def reset(self) -> None:
        """Drop whatever is half read."""

    def obey(self, names: Sequence[str]) -> bool:
        """Use these names as the header. False if they are not one."""
        return False

    def skip(self, complaint: str, ambiguous: bool = False) -> None:
        self.skipped, self.complaint = self.skipped + 1, complaint
        self.first_complaint = self.first_complaint or f"line {self.lines}: {complaint}"
        if ambiguous:
            self.ambiguity = self.ambiguity or f"line {self.lines}: {complaint}"
