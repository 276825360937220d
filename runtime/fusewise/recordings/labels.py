"""Labels and groups as people type them."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

from fusewise.ingest.lines import COLOUR

log = logging.getLogger(__name__)

_UNSEEN = re.compile(r"[\0-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")


@lru_cache(maxsize=4096)
def tidy(text: str) -> str:
    """The text without invisible characters, extra spaces or enclosing quotes."""
    text = " ".join(_UNSEEN.sub("", COLOUR.sub("", normalize("NFC", text))).split())
    return re.sub(r'^"([^"]*)"$', r"\1", text).strip()


@lru_cache(maxsize=4096)
def identity(text: str) -> str:
    """The key by which labels are compared: Walk is walk, and 1.0 is 1, but A is not a."""
    text = re.sub(r"(?<=\w)\.0*$", "", normalize("NFKC", tidy(text)))
    return text.casefold() if len(text) > 1 else text


def commonest(texts: Iterable[str]) -> str:
    return tidy(Counter(texts).most_common(1)[0][0])


def usual_spellings(names: list[str], quietly: bool = False) -> dict[str, str]:
    """For each name, the commonest spelling among those with its `identity`."""
    spellings = defaultdict(list)
    for name in names:
        spellings[identity(name)].append(name)
    usual = {name: best for alike in spellings.values() for best in [commonest(alike)] for name in alike}
    for name, best in usual.items():
        if name != best and not quietly:
            log.warning("%r is taken to be %r", name, best)
    return usual
