"""Tables of text, for a terminal and for Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Column, Table

NAME_WIDTH = 48  # a longer name in the first column is folded, so that its figures stay in view


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)


def points(share: float) -> str:
    return f"{100 * share:+z.2f}"


def show(parts: Iterable[TextTable | str]) -> None:
    """Print to standard output. Users' names are never read as markup, and no figure is cut short."""
    console = Console(markup=False, highlight=False, emoji=False, width=1000)
    for part in parts:
        if isinstance(part, str):
            console.print(part, soft_wrap=True)
            continue
        names = Column(part.header[0], max_width=NAME_WIDTH, overflow="fold")
        table = Table(names, *part.header[1:], box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for row in part.rows:
            table.add_row(*row)
        console.print(part.title, style="bold")
        console.print(table)
