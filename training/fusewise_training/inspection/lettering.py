"""Pictures that show class names as they were typed, in any script."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import east_asian_width

from fusewise.errors import UserError
from fusewise_training.base.files import write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_FONT = "DejaVu Sans"  # it comes with matplotlib


class Lettering(NamedTuple):
    stand_ins: dict[str, str]  # for the names that no installed font can draw

    def short(self, name: str, most: int) -> str:
        """No wider than `most` Latin letters. The end stays, since that is where long names often differ."""
        name = self.stand_ins.get(name, name)
        if width(name) <= most:
            return name
        keep = (most - 1) * len(name) // width(name)
        return f"{name[: keep - keep // 3]}…{name[len(name) - keep // 3 :]}"

    def key(self) -> list[str]:
        names = ", ".join(f"{number} is {name}" for name, number in self.stand_ins.items())
        return [f"No font here has all the letters, so {names}. A picture named .svg shows them."] * bool(
            names
        )


def width(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)


@contextmanager
def lettered(names: list[str], path: Path) -> Iterator[Lettering]:
    """Settings under which to draw these names and `save` the picture."""
    from matplotlib import rc_context

    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # many fonts have no bold face
    fonts, lacking = _fonts(set("".join(names)))
    if path.suffix.lower() == ".svg":  # it holds text, which the viewer draws with its own fonts
        fonts, lacking = [*fonts, "sans-serif"], set()
    hidden = [name for name in sorted(set(names)) if lacking.intersection(name)]
    settings = rc_context(
        {"text.parse_math": False, "font.size": 8, "font.family": fonts, "svg.fonttype": "none"}
    )
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Lettering({name: f"#{number}" for number, name in enumerate(hidden, 1)})


def save(figure: Figure, path: Path) -> None:
    kind, kinds = path.suffix[1:].lower() or "png", figure.canvas.get_supported_filetypes()
    if kind not in kinds:
        raise UserError(f"{path}: cannot draw a .{kind} file; end its name in .png, .svg or .pdf")
    figure.savefig(picture := BytesIO(), format=kind, dpi=100)
    write(path, picture.getvalue())


def _fonts(letters: set[str]) -> tuple[list[str], set[str]]:
    """Installed fonts that have these letters between them, and the letters that none has."""
    from matplotlib.font_manager import fontManager, get_font

    fonts = [USUAL_FONT]
    for font in sorted(fontManager.ttflist, key=lambda font: (font.name != USUAL_FONT, font.name)):
        if letters and font.style == "normal" and "lastresort" not in font.name.replace(" ", "").lower():
            with suppress(OSError, RuntimeError):  # one that is gone, or that has only coloured bitmaps
                face = get_font(font.fname)
                if held := {letter for letter in letters if face.get_char_index(ord(letter))}:
                    fonts, letters = [*fonts, font.name], letters - held
    return list(dict.fromkeys(fonts)), letters
