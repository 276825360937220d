"""What every decoder does: bytes in, rows out, however the bytes are split."""

from abc import ABC, abstractmethod

from fusewise.base.samples import Array


class Decoder(ABC):
    def __init__(self) -> None:
        self.skipped = 0  # lines or frames that gave no values
        self.complaint = ""  # about the last of them
        self.breaks: list[int] = []  # the rows of the last result before which a blank line stood

    @abstractmethod
    def feed(self, chunk: bytes) -> Array:
        """float64 [n, wanted + 1]: the wanted columns, then the board's timestamp. NaN where missing."""

    @abstractmethod
    def reset(self) -> None:
        """Drop whatever is half read."""
