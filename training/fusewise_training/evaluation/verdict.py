"""What some scores come to, in a few plain sentences."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from fusewise_training.evaluation.scores import Scores
from fusewise_training.evaluation.wording import counted, listed, percent, span
from fusewise_training.fitting.intervals import FEW_GROUPS

GRADES = {0.95: "very good", 0.85: "good", 0.7: "fair", 0: "poor"}  # by the mean over classes
WEAK = 0.8  # a class's recall
CONFUSED = 0.1  # the share of a class that is taken for one other
GAP = 0.05  # by which accuracy may lead the mean over classes before it misleads
LAGGING = 0.1  # a group's accuracy, behind that of all
WIDE = 0.2  # an interval that says little
FEW_WINDOWS = 20  # of a class or a group
FEW_IN_ALL = 100
MOST_PAIRS = 3
OPTIMISTIC = {  # by what parted the test windows from training
    "time": "some classes were tested on the same recordings that trained them",
    "file": "the same person or day may be in both training and testing",
    "folder": "the test folders may hold people or days that training saw",
}


class Verdict(NamedTuple):
    trusted: bool
    quality: str
    findings: list[str]  # weak classes, confusions and lagging groups
    advice: str

    @property
    def sentences(self) -> list[str]:
        return [self.quality, *self.findings, self.advice]


def verdict(
    scores: Scores, split: str = "group", at_chance: bool = False, unlearnt: Collection[str] = ()
) -> Verdict:
    """`split` is what parted the test windows from training. Nothing taught the `unlearnt` classes."""
    recalls = {name: its["recall"] for name, its in scores.per_class.items() if name not in unlearnt}
    weak = sorted((name for name in recalls if recalls[name] < WEAK), key=recalls.__getitem__)
    doubts, accuracy = list(_doubts(scores, split)), percent(scores.accuracy, scores.interval)
    if at_chance:
        quality = "The model is no better than guessing."
    elif doubts:
        quality = f"The score of {accuracy} cannot be trusted: {'; '.join(doubts)}."
    else:
        grade = next(word for least, word in GRADES.items() if scores.recall >= least)
        average = percent(scores.recall, scores.recall_interval)
        grade += " on average" * bool(weak)
        quality = f"The model is {grade}: {average} correct, counting each class equally."
    if scores.accuracy - scores.recall > GAP:
        quality += f" The accuracy of {accuracy} hides rare classes that do worse."
    named = [f"{name} ({percent(recalls[name])})" for name in weak]
    findings = [
        f"Weak, at under {WEAK:.0%} correct: {listed(named)}."
        if weak
        else f"No class{' that it learnt' * bool(unlearnt)} scores under {WEAK:.0%}.",
        *_confusions(scores, unlearnt),
        *_lagging(scores),
    ]
    steps = ["nothing, until the labels and the sensors have been checked"] * at_chance
    steps = steps or list(_to_record(scores, split, weak, unlearnt))
    return Verdict(not (doubts or at_chance), quality, findings, f"Record next: {'; '.join(steps)}.")


def _doubts(scores: Scores, split: str) -> Iterator[str]:
    if split in OPTIMISTIC:
        yield OPTIMISTIC[split]
    elif len(scores.per_group) < FEW_GROUPS:
        yield f"it is from only {counted(len(scores.per_group), 'group')}, and others may differ"
    if scores.separate_windows < FEW_IN_ALL:
        yield f"it rests on only {counted(scores.separate_windows, 'window')}"
    if scores.interval[1] - scores.interval[0] > WIDE:
        yield f"the truth could be anywhere in {span(scores.interval)}"


def _confusions(scores: Scores, unlearnt: Collection[str]) -> Iterator[str]:
    """The commonest confusions. One that rests on a single window is left out."""
    pairs = [
        (share, name, other)
        for name, its in scores.class_details.items()
        for other, share in its.taken_for.items()
        if share >= CONFUSED and share * its.windows > 1.5 and name not in unlearnt
    ]
    pairs.sort(key=lambda pair: -pair[0])
    texts = [f"{name} is taken for {other} ({percent(share)})" for share, name, other in pairs]
    if texts:
        yield f"Most confused: {'; '.join(texts[:MOST_PAIRS])}."


def _lagging(scores: Scores) -> Iterator[str]:
    """Only groups with several classes, since any other merely repeats its class's score."""
    behind = sorted(
        (accuracy, name)
        for name, accuracy in scores.per_group.items()
        if accuracy < scores.accuracy - LAGGING
        and (its := scores.group_details[name]).windows >= FEW_WINDOWS
        and its.weakest_recall < accuracy
    )
    if behind:
        yield f"Groups that do worse: {listed([f'{name} ({percent(share)})' for share, name in behind])}."


def _to_record(scores: Scores, split: str, weak: list[str], unlearnt: Collection[str]) -> Iterator[str]:
    details = {name: its for name, its in scores.class_details.items() if name not in unlearnt}

    def some(names: list[str]) -> str:
        return "every class" if len(names) == len(details) else listed(names)

    narrow = [name for name, its in details.items() if its.groups < FEW_GROUPS]
    scarce = [name for name, its in details.items() if its.windows < FEW_WINDOWS]
    more = list(dict.fromkeys([*weak, *scarce]))
    if unlearnt:
        yield f"{listed(sorted(unlearnt))}, which training never saw"
    if narrow:
        yield f"{some(narrow)} with other people or on other days, to make at least {FEW_GROUPS}"
    if more and set(more) != set(narrow):
        yield f"more of {some(more)}"
    if split == "file":
        yield "files that name their person or day"
    elif split == "folder" and not narrow:
        yield "a test with other people or on other days"
    elif not narrow and scores.interval[1] - scores.interval[0] > WIDE / 2:
        yield "more people or days, to narrow the interval"
    elif not (unlearnt or narrow or more):
        yield "a test in the place where it will be used"
