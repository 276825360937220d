import numpy as np
import pytest

from fusewise.base.samples import Windows
from fusewise.ingest.frontend import FrontEnd
from fusewise.recordings.cutting import cut
from fusewise.recordings.reading import Recording, read_recordings
from fusewise.windows.triggers import make_windower
from support.boards import csv_text, joined, lines, make_config, noise, paced, play, reasons

MOTION = make_config(window={"length_s": 1, "trigger": "motion"})
GAS = [{"name": name, "kind": "gas", "channels": [name]} for name in ("ax", "ay")]


def recording(rows):
    return Recording("a", "a", "a", "file", False, np.float32(rows), whole=True)


def gas_config(trigger):
    return make_config(
        rate_hz=1, sensors=GAS, window={"length_s": 60} | ({"trigger": trigger} if trigger else {})
    )


def gestures(count, starts, length=35):
    rows = noise(count) * [0.01, 0.01, 0.01, 1, 1, 1] + [0, 0, 1, 0, 0, 0]
    for start in starts:
        rows[start : start + length, 3] += 200 * np.sin(np.linspace(0, 4 * np.pi, length))
    return rows


def exposures(count, spans, creep=0.0):
    level, target, rows = 0.0, np.zeros(count), []
    for start, stop in spans:
        target[start:stop] = 1
    for index in range(count):
        level += (target[index] - level) * 0.4
        rows.append([300 + 200 * level + creep * index, 80 + creep * index / 4])
    return np.array(rows) + noise(count, 2)


@pytest.mark.parametrize(
    ("config", "rows"),
    [
        (MOTION, gestures(1500, [3, 200, 290, 700, 1460])),
        (gas_config("onset"), exposures(1500, [(100, 130), (400, 700), (900, 930)])),
        (gas_config("exposure"), exposures(1500, [(100, 130), (400, 700), (900, 910)])),
        (gas_config(None), exposures(1500, [(100, 130), (400, 700)], creep=0.02)),
    ],
)
def test_windows_do_not_depend_on_how_rows_arrive(config, rows):
    def each(cuts):
        return [
            one for windows in cuts if isinstance(windows, Windows) for one in zip(*windows[:3], strict=True)
        ]

    whole = each(cut(config, recording(rows)))
    assert len(whole) >= 3
    for size in (1, 7, 333):
        windower = make_windower(config)
        cuts = [c for at in range(0, len(rows), size) for c in windower.push(rows[at : at + size], at)]
        np.testing.assert_equal(each(cuts + windower.finish()), whole)


def test_each_gesture_gives_one_window_that_holds_all_of_it():
    starts = [100, 400, 480, 900]
    cuts = play(FrontEnd(MOTION), paced(lines(gestures(1200, starts))))
    windows = joined(cuts)
    energy = np.square(200 * np.sin(np.linspace(0, 4 * np.pi, 35))).sum()
    np.testing.assert_allclose(np.square(windows.values[:, 3]).sum(axis=1), [energy] * 4, rtol=0.02)
    assert set(reasons(cuts)) == {"idle"}


def test_rest_and_one_damaged_number_set_nothing_off():
    rows = gestures(1000, [])
    rows[500, 3] = 900
    assert not any(isinstance(cut, Windows) for cut in play(FrontEnd(MOTION), paced(lines(rows))))


def test_a_recording_that_sets_nothing_off_is_cut_end_to_end_for_training(caplog):
    assert len(joined(cut(MOTION, recording(gestures(1000, [])))).times) == 20
    assert "sets off the trigger" in caplog.text


@pytest.mark.parametrize("length", [36, 50, 90])
def test_a_short_file_is_cut_as_the_same_gesture_in_a_stream(length):
    short = joined(cut(MOTION, recording(gestures(length, [(length - 35) // 2]))))
    long = joined(cut(MOTION, recording(gestures(400, [200]))))
    assert len(short.times) == 1
    assert np.corrcoef(short.values[0, 3], long.values[0, 3])[0, 1] > 0.9


def test_a_short_file_with_no_motion_is_still_an_example():
    assert joined(cut(MOTION, recording(gestures(50, [])))).values.shape == (1, 6, 50)


@pytest.mark.parametrize("blank", [b"\r\n", b""])
def test_bursts_stay_aligned_when_one_loses_lines(tmp_path, blank):
    config, rows = make_config(window={"length_s": 1, "trigger": "burst"}), noise(150)
    bursts = [lines(rows[:50]), lines(rows[50:97]), lines(rows[100:])]
    timed = [item for n, burst in enumerate(bursts) for item in paced([*burst, blank], start=2 * n)]
    cuts = play(FrontEnd(config), timed)
    live = joined(cuts)
    np.testing.assert_array_equal(
        live.values[:, :, :47], np.float32([rows[a : a + 47].T for a in (0, 50, 100)])
    )
    assert "no_data" not in reasons(cuts)
    (tmp_path / "flex.csv").write_bytes(csv_text([]).encode() + b"\n".join(map(b"".join, bursts)))
    trained = joined([windows for one in read_recordings(config, tmp_path) for windows in cut(config, one)])
    np.testing.assert_array_equal(trained.values, live.values)


def test_an_exposure_is_one_window_however_long_it_lasts():
    windows = joined(
        cut(gas_config("onset"), recording(exposures(1200, [(100, 130), (400, 700), (900, 930)])))
    )
    np.testing.assert_allclose(windows.times, np.array([100, 400, 900]) + 53, atol=1)
    np.testing.assert_allclose(windows.baseline, [[300, 80]] * 3, rtol=0.04)


def test_a_window_can_run_from_onset_to_recovery():
    cuts = cut(gas_config("exposure"), recording(exposures(900, [(100, 110), (300, 330), (500, 700)])))
    np.testing.assert_allclose([windows.values.shape[2] for windows in cuts], [22, 42, 60], atol=2)


def test_an_exposure_during_the_tail_of_the_last_is_seen():
    rows = exposures(600, [(100, 130), (200, 230)])
    rows[130:, 0] += 35 * np.exp(-np.arange(470) / 600)
    assert len(joined(cut(gas_config("onset"), recording(rows))).times) == 2


def test_creep_is_followed_and_sets_nothing_off():
    rows = exposures(20_000, [(19_000, 19_030)], creep=0.01)
    windows = joined(cut(gas_config("onset"), recording(rows)))
    np.testing.assert_allclose(windows.baseline, [rows[18_990]], rtol=0.03)


def test_a_level_that_never_comes_back_becomes_the_baseline():
    rows = exposures(2000, [(100, 2000)]) + exposures(2000, [(1500, 1530)]) - [300, 80]
    np.testing.assert_allclose(
        joined(cut(gas_config("onset"), recording(rows))).baseline[:, 0], [300, 500], rtol=0.02
    )
