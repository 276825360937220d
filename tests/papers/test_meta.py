import numpy as np
import pytest

from fusewise.errors import UserError
from fusewise.model.graph import Graph
from fusewise_training.evaluation.sweep import folds_of
from fusewise_training.export.graphs import build
from fusewise_training.features.table import Layout
from fusewise_training.meta.advice import Advice, advise
from fusewise_training.meta.characteristics import characteristics, favoured
from fusewise_training.meta.labelling import label
from fusewise_training.meta.metadataset import RECOMMENDER, SHIPPED, TABLE, Domain, load_metadataset
from fusewise_training.meta.recommender import FORMS, fit_recommender, upsampled, winner_graph
from fusewise_training.meta.reducers import Search, Signatures, sffs
from fusewise_training.studies.protocols import CHOOSERS, held_out_protocol, paper_protocol
from fusewise_training.studies.published import Archive
from fusewise_training.studies.sets import sets_of, table_of
from support.tables import blobs

QUICK = Search(candidates=4, most=3, trees=3)


def noisy(*means):
    return np.array(means) + np.random.default_rng(0).normal(0, 0.01, (24, len(means)))


def two_domains(rows=60):
    """The winner is told by column 2 in the first domain and by column 5 in the second."""
    random = np.random.default_rng(0)
    domains, labels = np.arange(rows) % 2, np.arange(rows) // 2 % 3
    signatures = [random.normal(0, 0.2, 6 + 2 * domain) for domain in domains]
    for signature, domain, winner in zip(signatures, domains, labels, strict=True):
        signature[2 + 3 * domain] += 3 * winner
    return Signatures.of(signatures, domains, [6, 8]), labels, 0.8 + 0.1 * np.eye(4)[labels]


def test_the_label_is_the_most_accurate_of_those_significantly_better():
    assert label(noisy(0.8, 0.7, 0.85, 0.9)) == 3
    assert label(noisy(0.8, 0.8, 0.8, 0.8)) == 0
    assert label(noisy(0.9, 0.7, 0.8, 0.6)) == 0
    assert label(np.ones((24, 8))) == 0
    lucky = noisy(0.5, 0.45, 0.55)
    lucky[:6, 1] = 1  # the best mean, from a quarter of the runs
    assert label(lucky) == 2


def test_characteristics():
    x = np.column_stack([np.arange(8) % 4, np.full(8, 7)]).astype(np.float32)
    found = characteristics(x, np.array([0, 0, 0, 0, 1, 1, 2, 2]))
    assert [each.value for each in found] == pytest.approx([3, 8, 1.5, (2 + 0) / 2])
    assert favoured(found) == ["logistic-regression"]
    many = blobs(2000, classes=2)
    assert len(favoured(characteristics(many.x, many.y))) == 4


def test_folds_keep_groups_whole_and_classes_even():
    table = blobs(90)
    folds = folds_of(table, 3, 0)
    assert all(len(set(folds[table.groups == group])) == 1 for group in range(6))
    folds = folds_of(table_of(table.y, x=table.x), 3, 0)
    assert (np.bincount(folds * 3 + table.y) == 10).all()


def test_upsampling_evens_the_labels_and_keeps_every_row():
    labels = np.array([0, 0, 0, 0, 2, 5, 5])
    rows = upsampled(labels, 0)
    assert set(rows) == set(range(7))
    assert sorted(labels[rows]) == [0] * 4 + [2] * 4 + [5] * 4


def test_sffs_finds_each_domains_telling_column_and_t_zeroes_the_other_domain():
    signatures, labels, _ = two_domains()
    selection = sffs(signatures, labels, QUICK, 0)
    assert {signatures.block(0)[2], signatures.block(1)[5]} <= set(selection.columns)
    reduced = selection(signatures.x)
    assert not reduced[0::2, 3:].any()
    assert not reduced[1::2, :3].any()


@pytest.mark.parametrize("form", FORMS)
def test_reducer_and_forest_export_as_one_graph(form):
    signatures, labels, accuracies = two_domains(120)
    recommender = fit_recommender(
        form, signatures.rows(np.arange(90)), labels[:90], accuracies[:90], QUICK, 0
    )
    scores = Graph(recommender.export(signatures.x[:90]))(signatures.x[90:])
    np.testing.assert_allclose(scores, recommender.scores(signatures.x[90:]), atol=1e-5)
    assert np.mean(scores.argmax(axis=1) == labels[90:]) > 0.5  # chance is a third


def test_the_live_form_names_winners():
    signatures, labels, accuracies = two_domains()
    x = signatures.x[::2]
    graph = Graph(build(winner_graph(x[:24, 2:8], accuracies[::2][:24], 0), "scores", x=("N", 6)))
    assert (graph(x[24:, 2:8]).argmax(axis=1) == labels[::2][24:]).all()


def test_noise_scores_well_only_by_the_papers_protocol():
    signatures, _, _ = two_domains()
    labels = np.random.default_rng(1).permutation([0] * 30 + [1] * 12 + [2] * 10 + [3] * 8)
    inflated = paper_protocol("pca", signatures, labels, QUICK, 0)
    test = np.arange(60) >= 30
    chosen = held_out_protocol(signatures, labels, np.eye(4)[labels], test, QUICK, 0)["chosen"]
    assert np.mean(inflated["said"] == inflated["true"]) > 0.6
    assert np.mean(chosen[:, CHOOSERS.index("PCA")] == labels[test]) < 0.5


def test_the_honest_protocol_never_reads_a_test_rows_answers():
    signatures, labels, accuracies = two_domains()
    test = np.arange(60) % 5 == 0
    before = held_out_protocol(signatures, labels, accuracies, test, QUICK, 0)["chosen"]
    labels[test], accuracies[test] = 3, [0, 0, 0, 100]
    assert (held_out_protocol(signatures, labels, accuracies, test, QUICK, 0)["chosen"] == before).all()


def test_a_domain_finds_its_sensors_in_any_order_and_inside_an_array():
    layout, kinds = Layout.plain(gyro=2, array=6, acc=2), ["gyroscope", "gas", "accelerometer"]
    assert list(Domain(("accelerometer", "gyroscope"), (2, 2)).views(layout, kinds)) == [(8, 9, 0, 1)]
    assert list(Domain(("gas", "gas"), (2, 2)).views(layout, kinds)) == [
        (2, 3, 4, 5),
        (2, 3, 6, 7),
        (4, 5, 6, 7),
    ]
    assert list(Domain(("gyroscope", "gyroscope"), (2, 2)).views(layout, kinds)) == []


def test_the_shipped_recommender_is_built_from_the_shipped_table():
    meta = load_metadataset()
    scores = Graph((SHIPPED / RECOMMENDER).read_bytes())(meta.signatures.x)
    regret = meta.accuracies.max(axis=1, keepdims=True) - meta.accuracies
    assert len(meta.rows) == 95
    assert regret[np.arange(95), scores.argmax(axis=1)].mean() < regret[:, 0].mean() / 4


def test_advice_says_when_data_is_unlike_anything_known():
    table = blobs(200, acc=16, gyro=16)
    assert advise(table, ["accelerometer", "gyroscope"]).unlike
    assert advise(table, ["generic", "generic"]) == Advice("aggregation", unlike=True, nearest=None)


def test_advice_knows_a_third_of_hapt(data):
    _, table = next(sets_of(Archive(data), "hapt"))
    advice = advise(table.rows(np.flatnonzero(table.y < 6)[:1500]), ["accelerometer", "gyroscope"])
    assert (advice.unlike, advice.nearest) == (False, "hapt")


@pytest.mark.parametrize(
    "spoil", [(b'"version":1', b'"version":2'), (b'"domain":"gas"', b'"domain":"x"'), (b"}", b"")]
)
def test_a_damaged_meta_dataset_is_refused_by_name(tmp_path, spoil):
    (tmp_path / TABLE).write_bytes((SHIPPED / TABLE).read_bytes().replace(*spoil))
    with pytest.raises(UserError, match=TABLE):
        load_metadataset(tmp_path)
