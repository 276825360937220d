import numpy as np
import pytest

from fusewise.ingest.frontend import FrontEnd
from fusewise.recordings.cutting import cut
from fusewise.recordings.reading import read_recordings, stream
from support.boards import (
    ACC,
    AXES,
    GYRO,
    csv_text,
    in_chunks,
    joined,
    lines,
    make_config,
    noise,
    paced,
    play,
    reasons,
)

TIMED = {"columns": ["millis", *AXES]}


def windows_of(rows, hop=50):
    return np.lib.stride_tricks.sliding_window_view(np.float32(rows), 50, axis=0)[::hop]


def stamped(stamps, rows):
    return lines(np.column_stack([stamps, rows]))


@pytest.mark.parametrize("hop_s", [0.02, 0.3, 1.0, 1.7])
@pytest.mark.parametrize("timed", [False, True])
def test_live_replay_and_training_cut_the_same_windows(tmp_path, hop_s, timed):
    config, rows = make_config(window={"length_s": 1, "hop_s": hop_s}), noise(500)
    stamps = np.arange(500) * 20 + np.random.default_rng(0).integers(-4, 5, 500)
    text = csv_text(np.column_stack([stamps, rows]), ["millis", *AXES]) if timed else csv_text(rows)
    (tmp_path / "walk.csv").write_text(text)
    chunks = in_chunks(text.encode(), np.random.default_rng(0), 900)
    live = joined(play(FrontEnd(config), paced(chunks, 1000)))
    front_end = FrontEnd(config)
    replayed = joined([cut for block in stream(config, tmp_path) for cut in front_end.push(block)])
    trained = joined(cut(config, read_recordings(config, tmp_path)[0]))
    if not timed:
        np.testing.assert_array_equal(live.values, windows_of(rows, config.hop_samples))
    np.testing.assert_array_equal(replayed.values, live.values)
    np.testing.assert_array_equal(trained.values, live.values)
    assert (live.present == 1).all()


def test_bad_lines_are_skipped_and_counted():
    rows, front_end = noise(100), FrontEnd(make_config())
    chunks = lines(rows)
    chunks[20:20] = [b"1,2,3\n", b"9812,0,0,0,0,0\n", b"\xff\xfeboot\n"]
    np.testing.assert_array_equal(joined(play(front_end, paced(chunks))).values, windows_of(rows))
    assert front_end.bad_lines == 3


def test_missing_values_are_filled_and_degrade_one_sensor():
    rows = np.tile(np.arange(100.0)[:, None] / 100, 6)
    damaged = rows.copy()
    damaged[10:15, 3:], damaged[50:, :3] = np.nan, np.inf
    windows = joined(play(FrontEnd(make_config()), paced(lines(damaged))))
    np.testing.assert_allclose(windows.present, [[1, 0.9], [0, 1]])
    np.testing.assert_allclose(windows.values[0], rows[:50].T, atol=1e-6)
    assert np.isfinite(windows.values).all()


def test_a_sensor_that_stays_impossible_does_not_stop_the_other():
    rows, front_end = noise(203), FrontEnd(make_config())
    rows[:, 3] = 32767
    np.testing.assert_allclose(
        joined(play(front_end, paced(lines(rows)))).present, [[1, 2 / 3]] * 4, atol=1e-6
    )
    assert "impossible" in front_end.warnings()[0]


@pytest.mark.parametrize("ticking", [True, False])
def test_no_window_spans_a_silence(ticking):
    rows, front_end = noise(180), FrontEnd(make_config())
    idle = paced([b""] * 8, 2, start=2) if ticking else []
    cuts = play(front_end, paced(lines(rows[:80])) + idle + paced(lines(rows[80:]), start=6))
    assert reasons(cuts) == ["no_data"]
    np.testing.assert_array_equal(
        joined(cuts).values, [rows[a : a + 50].T.astype("f4") for a in (0, 80, 130)]
    )


def test_a_sender_of_slow_batches_is_not_taken_for_silent_twice():
    batches = [b"".join(lines(noise(150, seed=seed))) for seed in range(5)]
    cuts = play(FrontEnd(make_config()), paced(batches, 1 / 3) + paced([b""] * 25, 2, start=0.1))
    assert (reasons(cuts), len(joined(cuts).times)) == (["no_data"], 15)


@pytest.mark.parametrize(("boot_s", "expected"), [(3.5, []), (6, ["no_data"])])
def test_a_board_has_time_to_boot(boot_s, expected):
    cuts = play(FrontEnd(make_config()), paced([b""] * 16, 2) + paced(lines(noise(300)), start=boot_s))
    assert reasons(cuts) == expected


def test_a_reopened_port_starts_afresh():
    front_end, rows = FrontEnd(make_config()), noise(80)
    front_end.feed(0, b"".join(lines(rows[:30])) + b"1,2,3,", 0)
    front_end.reset(0)
    cuts = front_end.feed(0, b"4,5,6\n" + b"".join(lines(rows[30:])), 0.5)
    np.testing.assert_array_equal(joined(cuts).values, windows_of(rows[30:]))


@pytest.mark.parametrize(("step", "wrap"), [(20, 2**32), (20_000, 2**32), (20, 2**16), (0.02, np.inf)])
def test_a_clock_that_wraps_makes_no_gap(step, wrap):
    rows = noise(200)
    stamps = (min(wrap, 2**32) - 70 * step + np.arange(200) * step) % wrap
    cuts = play(FrontEnd(make_config({"columns": ["time", *AXES]})), paced(stamped(stamps, rows)))
    np.testing.assert_array_equal(joined(cuts).values, windows_of(rows))
    assert not reasons(cuts)


@pytest.mark.parametrize("resumes_at", [0, 60_000])
def test_a_reset_or_a_leap_of_the_clock_is_a_gap(resumes_at):
    rows, stamps = noise(130), np.r_[5000 + np.arange(80) * 20, resumes_at + np.arange(50) * 20]
    cuts = play(FrontEnd(make_config(TIMED)), paced(stamped(stamps, rows)))
    assert reasons(cuts) == ["no_data"]
    np.testing.assert_array_equal(joined(cuts).values, np.float32([rows[:50].T, rows[80:].T]))


def test_a_damaged_stamp_costs_one_sample():
    stamps = 100_000 + np.arange(100) * 20
    stamps[20], stamps[70] = 10_400, 1_014_000
    rows = noise(100)
    cuts = play(FrontEnd(make_config(TIMED)), paced(stamped(stamps, rows)))
    rows[[20, 70]] = (rows[[19, 69]] + rows[[21, 71]]) / 2
    np.testing.assert_allclose(joined(cuts).values, windows_of(rows), atol=1e-6)
    assert not reasons(cuts)


@pytest.mark.parametrize(
    "stamps",
    [np.r_[240, 81_260 + np.arange(100) * 20], np.arange(100), np.zeros(300), np.arange(300) // 50 + 1.7e9],
)
def test_a_first_stamp_cut_short_a_count_a_stopped_clock_and_a_coarse_one(stamps):
    rows = noise(len(stamps))
    cuts = play(FrontEnd(make_config({"columns": ["time", *AXES]})), paced(stamped(stamps, rows)))
    np.testing.assert_array_equal(joined(cuts).values, windows_of(rows[len(rows) % 50 :]))


@pytest.mark.parametrize("declared", [{}, {"time": "millis"}])
@pytest.mark.parametrize(
    "later",
    [np.zeros(200), np.full(200, 6980), np.arange(200) * 20_000, np.arange(200) * 0.02],
    ids=["stuck at 0", "stuck", "micros", "seconds"],
)
def test_windows_go_on_whatever_becomes_of_the_clock(later, declared):
    rows, stamps = noise(300), np.r_[5000 + np.arange(100) * 20, later]
    windows = joined(play(FrontEnd(make_config(TIMED | declared)), paced(stamped(stamps, rows))))
    np.testing.assert_array_equal(windows.values, windows_of(rows))


def test_a_clock_that_stood_still_and_goes_on_loses_no_sample():
    rows, stamps = noise(300), np.r_[np.arange(100), np.full(100, 99), 100 + np.arange(100)] * 20
    cuts = play(FrontEnd(make_config(TIMED)), paced(stamped(stamps, rows)))
    np.testing.assert_array_equal(joined(cuts).values, windows_of(rows))
    assert not reasons(cuts)


def test_a_slow_loop_gives_windows_with_most_samples_missing_until_it_speeds_up():
    times = np.r_[np.arange(100) / 50, 2 + np.arange(30) / 3, 12 + np.arange(200) / 50]
    chunks = stamped((times * 1000).round(), noise(len(times)))
    windows = joined(
        play(FrontEnd(make_config(TIMED)), [(t, 0, c) for t, c in zip(times, chunks, strict=True)])
    )
    present = windows.present[:, 0]
    assert len(present) >= 15 and present[3:11].max() < 0.2 and present[[0, 1, -2, -1]].min() == 1


def test_a_batch_with_one_stamp_is_counted_from_it():
    rows = noise(200)
    batches = [
        b'{"millis": %d, "values": %a}\n' % (n * 20, rows[n : n + 20].tolist()) for n in range(0, 200, 20)
    ]
    windows = joined(play(FrontEnd(make_config()), paced(batches[:4] + batches[5:], 2.5)))
    np.testing.assert_array_equal(windows.values, np.float32([rows[a : a + 50].T for a in (0, 100, 150)]))


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("damage", ["lines", "bytes"])
def test_a_lossy_stream_still_gives_its_windows(timed, damage):
    rng, rows = np.random.default_rng(1), noise(5001) / 4
    chunks = stamped(100_000 + np.arange(5001) * 20, rows.round(3)) if timed else lines(rows.round(3))
    for index in rng.choice(range(2, 4990), 50, replace=False):
        lost = rng.integers(len(chunks[index]))
        chunks[index] = b"" if damage == "lines" else chunks[index][:lost] + chunks[index][lost + 3 :]
    cuts = play(FrontEnd(make_config(TIMED if timed else None)), paced(chunks))
    assert len(joined(cuts).times) == (100 if timed else 99)  # with no clock, a lost line cannot be seen
    assert not reasons(cuts)


def two_sources(timed):
    clock = ["millis"] * timed
    sources = [
        {"url": "a", "columns": [*clock, *AXES[:3]]},
        {"url": "b", "columns": [*clock, *AXES[3:]], "rate_hz": 20},
    ]
    return FrontEnd(make_config(sources=sources, sensors=[ACC, GYRO]))


def node(source, rate_hz, start, stop, booted=None, fast=1.0, batch=1):
    """A node that measures sin(true time). Its own clock runs `fast`, from when it booted."""
    times = np.arange(start, stop, 1 / rate_hz / fast)
    rows = np.tile(np.sin(times)[:, None], 3).round(4)
    chunks = lines(rows) if booted is None else stamped(((times - booted) * 1000 * fast).round(), rows)
    delays = np.random.default_rng(source).uniform(0, 0.01, len(times))
    return [
        (times[n + batch - 1] + delays[n], source, b"".join(chunks[n : n + batch]))
        for n in range(0, len(times) - batch, batch)
    ]


@pytest.mark.parametrize(("timed", "fast", "batch"), [(True, 1.002, 1), (True, 1, 10), (False, 1.01, 1)])
def test_sources_at_other_rates_and_on_drifting_clocks_stay_in_step(timed, fast, batch):
    first = node(0, 50, 0, 120, -7 if timed else None)
    second = node(1, 20, 0.013, 120, -9000 if timed else None, fast, batch)
    cuts = play(two_sources(timed), first + second)
    windows = joined(cuts)
    assert len(windows.times) >= 118
    assert np.abs(windows.values[:, 0] - windows.values[:, 3]).max() < 0.07
    assert windows.present.min() > 0.95
    assert not reasons(cuts)


@pytest.mark.parametrize("timed", [False, True])
def test_when_one_source_goes_silent_the_other_carries_on_and_it_rejoins(timed):
    second = node(1, 20, 0, 10, -50 if timed else None) + node(1, 20, 20, 30, 19 if timed else None)
    cuts = play(two_sources(timed), node(0, 50, 0, 30, -7 if timed else None) + second)
    windows = joined(cuts)
    assert windows.present[:, 0].tolist() == [1] * 29
    assert windows.present[:, 1].round().tolist() == [1] * 10 + [0] * 10 + [1] * 9
    assert np.abs(windows.values[21:, 0] - windows.values[21:, 3]).max() < 0.05
    assert not reasons(cuts)


def test_a_recording_of_several_sources_replays_whole(tmp_path):
    front_end, rows = two_sources(False), noise(40_000)
    config = make_config(sources=[{"url": "a", "columns": AXES[:3]}, {"url": "b", "columns": AXES[3:]}])
    for name, part in (("1.csv", rows[:35_000]), ("2.csv", rows[35_000:])):
        (tmp_path / name).write_text(csv_text(part))
    cuts = [cut for block in stream(config, tmp_path) for cut in front_end.push(block)]
    np.testing.assert_array_equal(joined(cuts).values, windows_of(rows))
    assert reasons(cuts) == ["no_data"]


def test_a_source_that_never_speaks_is_not_waited_for():
    windows = joined(play(two_sources(True), node(0, 50, 0, 10.1, 0)))
    assert windows.present.tolist() == [[1, 0]] * 10


def test_a_gas_sensor_warms_up_first_and_again_after_a_reopening():
    front_end, rows = FrontEnd(make_config({"warmup_s": 2})), noise(150)
    for start in (0, 3):
        cuts = play(front_end, paced(lines(rows), start=start))
        assert reasons(cuts)[-1] == "warming_up"
        np.testing.assert_array_equal(joined(cuts).values, windows_of(rows[100:]))
        front_end.reset(0)


def test_rows_of_features_are_windows():
    sensors = [{"name": "all", "kind": "features", "channels": AXES}]
    front_end, rows = FrontEnd(make_config(sensors=sensors, window=None, rate_hz=None)), noise(5)
    cuts = play(front_end, paced(lines(rows), 0.01))
    np.testing.assert_array_equal(joined(cuts).values, np.float32(rows[:, :, None]))
    assert not reasons(cuts)


def test_a_wrong_rate_and_wrong_columns_are_warned_of():
    fast, narrow = FrontEnd(make_config()), FrontEnd(make_config())
    play(fast, paced(lines(noise(1000)), 100))
    play(narrow, paced(lines(noise(30, 5))))
    assert fast.rates() == {"/dev/ttyNONE": 100}
    assert "100 Hz, but rate_hz is 50" in fast.warnings()[0]
    assert "expected 6 values" in narrow.warnings()[0]


@pytest.mark.parametrize("rate_hz", [50, 52, 1000])
def test_sleeping_until_due_delays_no_window(rate_hz):
    front_end = FrontEnd(make_config(rate_hz=50 if rate_hz < 100 else rate_hz, window={"length_s": 3}))
    chunks, read, now, wakes, delays = lines(noise(rate_hz * 30)), 0, 0.0, 0, []
    length = 150 if rate_hz < 100 else 3000
    while read < len(chunks):
        now = max(now + front_end.due(now), read / rate_hz)
        waiting = chunks[read : int(now * rate_hz + 1e-6) + 1]
        read, wakes = read + len(waiting), wakes + 1
        if front_end.feed(0, b"".join(waiting), now):
            delays.append(now - (length * (len(delays) + 1) - 1) / rate_hz)
    assert len(delays) == 10
    assert max(delays) < 0.002
    assert wakes < len(chunks) / 15
