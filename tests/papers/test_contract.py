"""What every row of the catalogue promises."""

from functools import cache

import numpy as np
import pytest

from fusewise.errors import UserError
from fusewise.model.graph import Graph
from fusewise_training import catalogue
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.members.fitted import export_member
from support.tables import blobs

CASES = {
    "three classes": {"rows": 150},
    "two classes far from the origin": {"rows": 90, "classes": 2, "offset": 1000},
    "one column and few rows": {"rows": 24, "classes": 2, "only": 1},
}


@cache
def prepared(case):
    table = blobs(**CASES[case])
    return OutOfFoldCache(table, table.groups % 2, seed=0, jobs=1), blobs(
        **CASES[case] | {"rows": 120, "seed": 1}
    )


@pytest.mark.parametrize("name", catalogue.names())
@pytest.mark.parametrize("case", CASES)
def test_contract(case, name):
    cache, new = prepared(case)
    (architecture,) = catalogue.build([name], new.layout, seed=0)
    fuser = Graph(cache.fuser(architecture))
    fitted = [cache.fitted[member][0] for member in architecture.members]
    x = np.vstack([new.x, np.zeros_like(new.x[:1])])  # and a dead sensor's row
    outputs = np.stack([Graph(export_member(each, x.shape[1]))(x) for each in fitted], axis=1)
    np.testing.assert_allclose(outputs, np.stack([each.probabilities(x) for each in fitted], 1), atol=2e-4)

    weights = np.ones(outputs.shape[:2], np.float32)
    fused = fuser(outputs, weights)
    assert fused.shape == (len(x), len(new.classes))
    assert fused.min() >= 0
    np.testing.assert_allclose(fused.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(fuser(outputs[5:6], weights[:1]), fused[5:6], atol=1e-5)
    if case == "three classes":
        assert np.mean(fused[:-1].argmax(axis=1) == new.y) > 0.7

    if architecture.fuser.maskable and len(fitted) > 1:
        weights[:, 0] = 0
        spoilt = outputs.copy()
        spoilt[:, 0] = spoilt[::-1, 0]
        np.testing.assert_allclose(fuser(spoilt, weights), fuser(outputs, weights), atol=1e-6)
        np.testing.assert_allclose(fuser(spoilt, weights).sum(axis=1), 1, atol=1e-5)


def test_the_same_seed_gives_the_same_graphs():
    def graphs():
        table = blobs(60)
        cache = OutOfFoldCache(table, table.groups % 2, seed=3)
        built = catalogue.build(["stack-shuffled", "stack-trio", "highest-rank"], table.layout, seed=3)
        return [cache.fuser(each) for each in built]

    assert graphs() == graphs()


def test_the_first_papers_eight_share_their_members():
    built = catalogue.build(catalogue.FIRST_PAPER, blobs(6, left=16, right=16).layout, seed=0)
    assert sum(len(each.members) for each in built) == 20
    assert len({member for each in built for member in each.members}) == 10


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(UserError, match="did you mean 'borda-count'"):
        catalogue.build(["borda"], blobs(6).layout, seed=0)


def test_a_name_cannot_be_taken_twice():
    with pytest.raises(UserError, match="already has"):
        catalogue.register("aggregation", lambda *_: None, "")
