"""Samples that come unevenly, or at another rate than the config's."""

import numpy as np
import pytest

from fusewise.ingest.frontend import FrontEnd
from fusewise.recordings.reading import read_recordings
from support.boards import AXES, Rows, csv_text, joined, lines, make_config, noise, play, reasons

TIMED = {"columns": ["millis", *AXES]}


def tone(times, hz):
    return np.tile(np.sin(2 * np.pi * hz * times)[:, None], 6).round(5)


def sent(times, rows, stamps=None):
    table = rows if stamps is None else np.column_stack([np.round(stamps * 1000), rows])
    return [(time, 0, line) for time, line in zip(times, lines(table), strict=True)]


def peak_hz(values):
    return np.abs(np.fft.rfft(values, 5000)).argmax() / 100


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("rate_hz", [20, 25, 62.5, 100, 200])
def test_a_board_at_another_rate_is_resampled_and_no_sensor_is_missing(rate_hz, timed):
    times, config = np.arange(10 * rate_hz) / rate_hz, make_config(TIMED if timed else None)
    chunks = sent(times, tone(times, 3), times if timed else None)
    play(FrontEnd(config, rows := Rows()), chunks, to_the_end=True)
    assert len(rows.values) == pytest.approx(500, abs=3)
    assert peak_hz(rows.values[:, 0]) == pytest.approx(3, abs=0.02)
    cuts = play(front_end := FrontEnd(config), chunks)
    assert joined(cuts).present.min() == 1 and not reasons(cuts)
    assert "the signal is resampled" in front_end.warnings()[0]


@pytest.mark.parametrize("seed", range(8))
def test_rows_that_are_held_up_on_the_way_are_not_resampled(seed):
    rng, rows = np.random.default_rng(seed), noise(1500)
    arrivals = np.maximum.accumulate(
        np.arange(1500) / 50 + rng.exponential(0.2, 1500) * (rng.random(1500) < 0.05)
    )
    play(FrontEnd(make_config(), kept := Rows()), sent(arrivals, rows))
    np.testing.assert_array_equal(kept.values, np.float32(rows))


@pytest.mark.parametrize("rate_hz", [100, 250, 1000])
@pytest.mark.parametrize(
    ("hz", "lowest", "highest"), [(5, 0.99, 1.01), (15, 0.97, 1.01), (31, 0, 0.01), (45, 0, 0.01)]
)
def test_what_the_new_rate_cannot_hold_is_filtered_out(tmp_path, rate_hz, hz, lowest, highest):
    times = np.arange(5 * rate_hz) / rate_hz
    (tmp_path / "a.csv").write_text(csv_text(np.column_stack([times, tone(times, hz)]), ["time (s)", *AXES]))
    (recording,) = read_recordings(make_config(), tmp_path)
    assert lowest <= recording.values[25:225, 0].std() * 2**0.5 <= highest


@pytest.mark.parametrize("rate_hz", [50, 100])
def test_stamps_of_arrival_make_no_fault_and_little_distortion(rate_hz):
    """As a phone's do: holes of up to 0.4 s, each followed by the rows that were held up."""
    rng, times = np.random.default_rng(0), np.arange(30 * rate_hz) / rate_hz
    stamps = np.maximum.accumulate(
        times + rng.uniform(0.02, 0.4, len(times)) * (rng.random(len(times)) < 0.03)
    )
    cuts = play(FrontEnd(make_config(TIMED)), sent(stamps, tone(times, 2), stamps))
    windows = joined(cuts)
    assert windows.present.min() > 0.9 and len(windows.times) >= 29 and not reasons(cuts)
    spectra = np.abs(np.fft.rfft(windows.values[:, 0])) ** 2
    assert np.median(spectra[:, 2] / spectra.sum(axis=1)) > 0.98


@pytest.mark.parametrize("period", [0.0201, 0.0195])
def test_a_board_near_the_rate_keeps_its_noise(period):
    """Interpolation would halve its variance where the samples fall between the rows."""
    times = np.arange(3000) * period
    windows = joined(play(FrontEnd(make_config(TIMED)), sent(times, noise(3000), times)))
    assert windows.values.std(axis=(1, 2)).min() > 0.85


def test_jitter_makes_a_board_near_the_rate_skip_no_more_samples_than_it_must():
    times = np.arange(3000) * 0.0199 + np.random.default_rng(0).uniform(0, 0.006, 3000)
    ramp = np.tile(np.arange(3000)[:, None] / 100, 6)
    play(FrontEnd(make_config(TIMED), rows := Rows()), sent(times, ramp, times))
    assert np.count_nonzero(np.diff(rows.values[:, 0] * 100).round() != 1) == pytest.approx(15, abs=1)


@pytest.mark.parametrize("tick", [1e-3, 1e-6])
def test_a_unit_that_was_misjudged_at_a_slow_start_is_found_later(tick):
    times = np.r_[np.arange(8), 8 + np.arange(1000) / 50]
    config = make_config({"columns": ["time", *AXES]})
    windows = joined(play(FrontEnd(config), sent(times, noise(len(times)), times / tick / 1000)))
    assert (windows.present[:, 0] == 1).sum() >= 16


@pytest.mark.parametrize("modulus", [100, 256, 2**16])
def test_a_counter_is_a_clock_that_shows_lost_packets(modulus):
    counts, rows = np.delete(np.arange(65_000, 66_000), np.s_[420:460]), noise(960)
    chunks = sent((counts - 65_000) / 50, rows, counts % modulus / 1000)
    cuts = play(FrontEnd(make_config({"columns": ["seq", *AXES], "time": "seq"})), chunks)
    assert (len(joined(cuts).times), reasons(cuts)) == (8 + 10, ["no_data"])


def test_a_sensor_that_is_sampled_less_often_is_not_missing_but_one_that_stops_is():
    chunks = [
        b"ax:%d,ay:0,az:1\n" % (n % 7) + b"gx:1,gy:2,gz:3\n" * (n % 5 == 0 and n < 200) for n in range(301)
    ]
    windows = joined(play(FrontEnd(make_config()), [(n / 50, 0, chunk) for n, chunk in enumerate(chunks)]))
    assert windows.present[1:, 1].round(1).tolist() == pytest.approx([1, 1, 1, 0.1, 0])


def test_real_phone_stamps_make_no_fault_live_or_in_a_file(data):
    channels = [f"{axis}_{sensor}" for sensor in ("acc", "gyro") for axis in "xyz"]
    config = make_config(
        {"columns": []}, rate_hz=100, sensors=[{"name": "imu", "kind": "generic", "channels": channels}]
    )
    for path in (data / "phone_watch/s23").glob("s23_07_*"):
        cuts = play(FrontEnd(config), [(0, 0, line) for line in path.read_bytes().splitlines(keepends=True)])
        assert joined(cuts).present.min() == 1 and not reasons(cuts)
        assert not any(np.isnan(one.values).any() for one in read_recordings(config, path))
