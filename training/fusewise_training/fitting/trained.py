"""What training gives back."""

from dataclasses import dataclass
from functools import cached_property

from fusewise.model.loading import load_model
from fusewise_training.architecture import Architecture
from fusewise_training.fitting.bundling import Parts
from fusewise_training.fitting.chance import at_chance
from fusewise_training.fitting.held_out import HeldOutFold, hold_out_fold
from fusewise_training.fitting.state import StateScores, has_state_score, score_state


@dataclass(frozen=True)
class Trained:
    bundle: bytes
    parts: Parts
    tried: list[Architecture]

    @property
    def architecture(self) -> str:
        """The one that answers while all sensors are healthy."""
        return self.parts.architectures[0].name

    @property
    def accuracy(self) -> float:
        """Of that architecture, on groups that its members and fuser never saw."""
        return float(self.parts.cache.correct(self.parts.architectures[0]).mean())

    @property
    def at_chance(self) -> bool:
        """Whether those held-out answers cannot be told from guesses."""
        training_set, correct = self.parts.training_set, self.parts.cache.correct(self.parts.architectures[0])
        return at_chance(correct, training_set.table.y, training_set.table.groups, training_set.overlap)

    @property
    def chance_note(self) -> str:
        return (
            f"The new model is at chance level: its {self.accuracy:.1%} on held-out data cannot be told from "
            f"guessing among {len(self.parts.training_set.table.classes)} classes. "
            "Check the labels and the sensors, or record more."
        )

    @cached_property
    def held_out(self) -> HeldOutFold:
        return hold_out_fold(self.parts)

    @cached_property
    def state(self) -> StateScores | None:
        """On the uncut recordings of one fold, by a bundle that was fitted without them."""
        training_set = self.parts.training_set
        if not has_state_score(training_set.config):
            return None
        fold = self.held_out
        return score_state(training_set.config, fold.model, fold.recordings, training_set.as_read)

    @cached_property
    def test_state(self) -> StateScores | None:
        """Of the bundle on the uncut recordings of the test folders, if there are any."""
        training_set = self.parts.training_set
        config, recordings = training_set.config, training_set.test_recordings
        if not recordings:
            return None
        return score_state(config, load_model(config, self.bundle), recordings, training_set.as_read)

    @property
    def test_notes(self) -> list[str]:
        """Those of the `notes` that belong beside the score on the test folders."""
        return self.parts.training_set.test_caveats

    @property
    def notes(self) -> list[str]:
        notes = self.parts.training_set.caveats + self.test_notes
        if self.at_chance:
            notes.append(self.chance_note)
        return notes
