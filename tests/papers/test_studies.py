import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from click.testing import CliRunner

from fusewise.cli import main
from fusewise.errors import UserError
from fusewise_training.evaluation.sweep import score_repeatedly
from fusewise_training.meta.metadataset import describe, load_metadataset
from fusewise_training.studies import published
from fusewise_training.studies.published import Archive
from fusewise_training.studies.runner import Runner
from fusewise_training.studies.sets import sets_of
from support.tables import blobs


def write_ucr(folder, name="Beef", ending="tsv", delimiter="\t"):
    folder.mkdir(parents=True)
    for seed, half in enumerate(["TRAIN", "TEST"]):
        table = blobs(30, seed=seed)
        np.savetxt(
            folder / f"{name}_{half}.{ending}", np.column_stack([table.y + 1, table.x]), delimiter=delimiter
        )


def study(*arguments):
    return CliRunner().invoke(main, ["study", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A local server in place of the UCR archive's."""
    write_ucr(tmp_path / "made", ending="txt", delimiter="  ")
    shutil.make_archive(tmp_path / "site" / "Beef", "zip", tmp_path / "made")
    (tmp_path / "site" / "Meat.zip").write_text("<html>Moved</html>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(published.ADDRESSES, "ucr", f"http://127.0.0.1:{server.server_port}/{{part}}.zip")
        yield
        server.shutdown()


def test_a_download_is_unpacked_and_kept(tmp_path, publisher):
    with pytest.raises(UserError, match="--download"):
        Archive(tmp_path / "data").ucr("Beef")
    x, y = Archive(tmp_path / "data", download=True).ucr("Beef")
    assert (x.shape, set(y)) == ((60, 7), {1, 2, 3})
    assert (Archive(tmp_path / "data").ucr("Beef")[0] == x).all()


@pytest.mark.parametrize("name", ["Meat", "Worms"])  # not a zip; not there
def test_a_failed_download_leaves_nothing_behind(tmp_path, publisher, name):
    with pytest.raises(UserError, match="by hand"):
        Archive(tmp_path / "data", download=True).ucr(name)
    assert not list((tmp_path / "data" / "ucr").iterdir())


def test_gas_rows_with_and_without_a_concentration(tmp_path):
    (tmp_path / "gsad").mkdir()
    fields = " ".join(f"{index + 1}:{index / 2}" for index in range(128))
    (tmp_path / "gsad" / "batch10.dat").write_text(f"3;50.000000 {fields} \n4 {fields}\n")
    features, labels = Archive(tmp_path).gsad(10)
    assert (labels.tolist(), features[:, 1, 2].tolist()) == ([3, 4], [5, 5])


@pytest.mark.parametrize(
    ("source", "count", "classes"),
    [("dsa", 17, 19), ("hapt", 1, 12), ("utd_mhad", 1, 27), ("gsad", 36, 6), ("gfe", 40, 2)],
)
def test_the_public_data_gives_the_shipped_signatures(data, source, count, classes):
    sets = dict(sets_of(Archive(data), source))
    shipped = [row for row in load_metadataset().rows if row.source == source]
    assert (len(sets), list(sets)) == (count, [row.name for row in shipped])
    for row in shipped:
        assert len(sets[row.name].classes) == classes
        signature = describe(sets[row.name].x[:, : len(row.signature) // 7])
        np.testing.assert_allclose(signature, row.signature, rtol=1e-3, atol=1e-4)


def test_an_interrupted_run_resumes_and_other_settings_start_afresh(tmp_path):
    calls = []

    def work(number):
        calls.append(number)
        if calls == [0, 1, 2]:
            raise KeyboardInterrupt
        return {"square": np.array(number**2)}

    runner, units = Runner(tmp_path, jobs=1), {str(number): (number,) for number in range(4)}
    with pytest.raises(KeyboardInterrupt):
        runner.run(work, units)
    assert [each["square"] for each in runner.run(work, units).values()] == [0, 1, 4, 9]
    assert runner.run(work, {"0": (7,)})["0"]["square"] == 49
    assert calls == [0, 1, 2, 2, 3, 7]


def test_a_dask_cluster_gives_what_joblib_does(tmp_path):
    from distributed import LocalCluster

    units = {str(seed): (blobs(60, seed=seed), 1, 4, None, seed) for seed in range(4)}
    here = Runner(tmp_path / "here", jobs=1).run(score_repeatedly, units)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        there = Runner(tmp_path / "there", scheduler=cluster.scheduler_address).run(score_repeatedly, units)
        assert cluster.scheduler.n_tasks >= len(units)
    np.testing.assert_equal(there, here)


def test_the_second_study_writes_tables_and_a_plot(tmp_path):
    write_ucr(tmp_path / "ucr" / "Beef")
    result = study("fusion", "--data", tmp_path, "--sets", "Beef", "--out", tmp_path / "out", "--jobs", 1)
    assert result.exit_code == 0
    assert "(-48.33)" in result.stdout
    assert "| stack-trio |" in (tmp_path / "out" / "fusion.md").read_text(encoding="utf-8")
    assert (tmp_path / "out" / "fusion-gains.png").stat().st_size


def test_the_first_study_writes_tables_a_plot_and_a_meta_dataset(tmp_path, monkeypatch):
    monkeypatch.setattr("fusewise_training.studies.sets.GAS_PAIRS", 4)
    monkeypatch.setattr("fusewise_training.studies.first.SHUFFLES", 1)
    monkeypatch.setattr("fusewise_training.studies.protocols.DRAWS", 1)
    table = blobs(60, array=128)
    (tmp_path / "gsad").mkdir()
    lines = (
        " ".join([str(y), *(f"{i}:{v}" for i, v in enumerate(x, 1))])
        for x, y in zip(table.x, table.y, strict=True)
    )
    (tmp_path / "gsad" / "batch10.dat").write_text("\n".join(lines))
    small = ["--sources", "gsad", "--repeats", 1, "--trees", 3, "--jobs", 1]
    assert study("recommender", "--data", tmp_path, "--out", tmp_path / "out", *small).exit_code == 0
    assert "| always aggregation |" in (tmp_path / "out" / "recommender.md").read_text(encoding="utf-8")
    assert (tmp_path / "out" / "recommender-regret.png").stat().st_size
    assert len(load_metadataset(tmp_path / "out" / "meta").rows) == 4


def test_mistakes_are_named(tmp_path):
    result = study("recommender", "--data", tmp_path, "--sources", "pamap2")
    assert (result.exit_code, "choose from dsa, hapt" in result.stderr) == (2, True)
    result = study("fusion", "--data", tmp_path)
    assert (result.exit_code, "Beef_TRAIN" in result.stderr) == (2, True)
