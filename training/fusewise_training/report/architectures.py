"""The architectures that were tried, in plain words, and why each is in the bundle or not."""

from fusewise_training import catalogue
from fusewise_training.architecture import Architecture
from fusewise_training.fitting import shortlist
from fusewise_training.fitting.bundling import Parts

PLAIN = {  # the catalogue's summaries are for those who know the papers
    "blend": "Several kinds of classifier, combined",
    "blend-trees": "Several kinds of classifier and a large forest, combined",
    "pool": "A vote of the healthy sensors, with a specialist for each fault",
    "vote-sensors": "A vote of one classifier for each sensor",
    "vote-hardened": "A vote of one classifier for each sensor, trained on faults too",
    "upright": "Classifiers that ignore how the board is mounted",
    "trees": "One forest on simple statistics",
    "spectra": "Classifiers on the frequencies of vibration",
    "aggregation": "One forest on all sensors",
}


def plain_name(architecture: Architecture) -> str:
    text = PLAIN.get(architecture.name) or catalogue.summary(architecture.name)
    return text[:1].upper() + text[1:]


def fate(parts: Parts, architecture: Architecture) -> str:
    """Follows the rules of `shortlist.select`."""
    default, kept = parts.architectures[0], architecture in parts.architectures
    if architecture == default:
        return "Used while all sensors are healthy."
    gain = parts.cache.correct(architecture).astype(float) - parts.cache.correct(default)
    lead, needed = gain.mean(), shortlist.needed_lead(parts.training_set, gain)
    small = (
        f"its lead of {100 * lead:.1f} points may not last on new recordings, "
        f"and it takes {100 * needed:.1f} to replace {default.name}"
    )
    if kept:
        return f"Kept in reserve: {small}." if 0 < lead <= needed else "Kept in reserve."
    if lead > needed or architecture.name == shortlist.REFERENCE:
        return "Left out: its trees would not fit the device's memory."
    return f"Left out: {small}." if lead > 0 else f"Left out: it is no more accurate than {default.name}."
