"""The regression behind lessons, in a made-up embedding where all classes have drifted the same way."""

import numpy as np
import pytest

from fusewise.adaptation.correction import Correction

CENTRES, DRIFT = 2 * np.eye(5, dtype=np.float32)[:3], np.array([0, 0, 0, 5.5, 0], np.float32)
SURE = np.eye(3, dtype=np.float32) * 0.7 + 0.1  # the model's probabilities, for each answer


@pytest.mark.parametrize("seed", range(5))
def test_a_lesson_on_a_drifted_array_mends_its_class_and_spares_the_untaught(seed):
    rng = np.random.default_rng(seed)

    def drifted(centre, count):
        return (centre + DRIFT + rng.normal(0, 0.15, (count, 5))).astype(np.float32)

    def answers(windows, said, drifts):
        correction = Correction(taught, np.zeros(3, int), CENTRES, np.arange(3), 3, drifts)
        weights = correction.weights(SURE[[1] * 3])
        return correction.corrected(correction.place(windows), SURE[[said] * len(windows)], weights).argmax(1)

    taught = drifted(CENTRES[0], 3)  # which the model takes for class 1
    neighbour = drifted(CENTRES[0] + [0, 0, 0, 0, 3.3], 50)  # of class 2, which has drifted close to it
    assert (answers(drifted(CENTRES[0], 50), 1, True) == 0).all()
    assert (answers(neighbour, 2, True) == 2).mean() > 0.7
    assert (answers(neighbour, 2, False) == 2).mean() < 0.1
