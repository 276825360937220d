"""The numbers of lines that differ in nothing else, taken out with no step in Python for each line."""

import re
from collections.abc import Callable, Sequence

Form = Sequence[str]  # the text before, between and after the numbers of a line
# From whole lines, the cells of the samples with which they begin, each with a comma after it; and the rest.
Extractor = Callable[[str], tuple[str, str]]
_DIGITS = "-+.0123456789"  # whether they make a number is seen when they are read, which is quicker


def is_padded(form: Form) -> bool:
    """Its numbers are aligned on the right, as by %8.3f, so the spaces before them will vary."""
    return any(text.endswith("  ") for text in form[:-1])


def line_pattern(form: Form, number: str) -> str:
    if not is_padded(form):
        return number.join(map(re.escape, form))
    labels = (re.escape(text.rstrip(" ")) + " {1,20}+" * text.endswith(" ") for text in form[:-1])
    return number.join([*labels, re.escape(form[-1])])


def extractor(forms: Sequence[Form]) -> Extractor:
    """For samples that have a line of each form."""
    return _deleting_names(forms) or _cutting_numbers(forms)


def _sample_pattern(forms: Sequence[Form], number: str) -> str:
    return "".join(line_pattern(form, number) + "\r?+\n" for form in forms)


def _deleting_names(forms: Sequence[Form]) -> Extractor | None:
    """The quicker way. None where it would leave more than the cells, as when names have digits."""
    sample = "".join("0".join(form) + "\n" for form in forms).encode()
    digits = _DIGITS + "e" * (b"e" not in sample)
    ends = b"".join(set(re.findall(rb"0(\D)", sample)))
    commas = bytes.maketrans(ends, b"," * len(ends))
    names = bytes({*sample, *b"\r"} - {*ends, *digits.encode()})
    if sample.translate(commas, names) != b"0," * sum(len(form) - 1 for form in forms):
        return None
    samples = re.compile(f"(?:{_sample_pattern(forms, f'[{digits}]++')})++")

    def extract(text: str) -> tuple[str, str]:
        end = found.end() if (found := samples.match(text)) else 0
        return text[:end].encode().translate(commas, names).decode(), text[end:]

    return extract


def _cutting_numbers(forms: Sequence[Form]) -> Extractor:
    samples = re.compile(_sample_pattern(forms, f"([{_DIGITS}e]++)") + "|(?s:(.+))")
    step = samples.groups + 1

    def extract(text: str) -> tuple[str, str]:
        cells = samples.split(text)  # for each match: the nothing before it, its numbers, and the rest
        if rest := cells[-2] or "":
            del cells[-step - 1 : -1]
        del cells[step - 1 :: step], cells[: -1 : step - 1]
        return ",".join(cells), rest

    return extract
