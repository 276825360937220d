import pytest

from fusewise.config import load_config
from fusewise.errors import UserError
from support.boards import ACC, AXES, GYRO, config_text, make_config

MANY = {"name": "many", "kind": "generic", "channels": [f"c{index}" for index in range(1025)]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"window": {"length_s": 1, "hop_s": 0}}, "window.hop_s must be positive, got 0"),
        ({"window": {"lenght_s": 1}}, "window.lenght_s is not a known key; did you mean length_s?"),
        ({"window": {"length_s": 1e6}}, "the limit is 4 to 65536"),
        ({"window": {"length_s": 0.01}}, "the limit is 4 to 65536"),
        ({"window": {"length_s": float("nan")}}, "window.length_s must be positive, got nan"),
        ({"window": {"length_s": 1, "trigger": "shake"}}, "window.trigger must be one of burst, exposure"),
        ({"window": {"length_s": 1, "trigger": "onset"}}, "needs a sensor of the kind gas"),
        ({"window": None}, "[window] is missing"),
        ({"rate_hz": None}, "rate_hz is missing"),
        ({"rate_hz": "50"}, "rate_hz must be a number, got '50'"),
        ({"name": "a/#"}, "name must be at most 64 letters, digits, _ and -, got 'a/#'"),
        ({"name": "imu\n"}, "name must be at most 64 letters"),
        ({"bundle": 3}, "bundle must be text in quotes, got 3"),
        ({"sensors": ACC}, "sensors must be a list"),
        ({"sensors": [ACC, ACC]}, "the sensor name acc is used twice"),
        ({"sensors": [ACC | {"kind": "acel"}]}, "sensors[0]: kind must be one of accelerometer"),
        (
            {"sensors": [ACC | {"unit": "rad/s"}]},
            "sensors[0]: rad/s is not a unit for the kind accelerometer",
        ),
        ({"sensors": [ACC | {"channels": ["az", "aq"]}]}, "aq is not among sources[0].columns"),
        ({"sensors": [MANY]}, "1025 channels; the limit is 1024"),
        ({"source": {"url": "spy:///dev/tty"}}, "must be a port, a file"),
        ({"source": {"url": "tcp://board"}}, "must look like tcp://host:port"),
        ({"source": {"url": "mqtt://broker"}}, "must look like mqtt://host:1883/topic"),
        ({"sources": [{"url": "a"}, {"url": "b"}]}, "cannot tell which source has the channel ax"),
        ({"state": {"class_hold_s": {"walk": -1}}}, "state.class_hold_s"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_place(tmp_path, changes, message):
    (tmp_path / "pi.toml").write_text(config_text(**changes))
    with pytest.raises(UserError) as caught:
        load_config(tmp_path / "pi.toml")
    assert str(caught.value).startswith(f"{tmp_path / 'pi.toml'}: ")
    assert message in str(caught.value)


def test_a_password_in_a_url_is_refused_and_not_repeated():
    with pytest.raises(ValueError, match="no login") as caught:
        make_config({"url": "mqtt://ann:secret@broker/topic"})
    assert "secret" not in str(caught.value)


def test_broken_toml_shows_the_line(tmp_path):
    (tmp_path / "pi.toml").write_text("name = 'a'\nbundle =\xa0'b'\n", encoding="utf-8")
    with pytest.raises(UserError, match=r"line 2.*\\xa0"):
        load_config(tmp_path / "pi.toml")


def test_paths_start_at_the_file(tmp_path):
    (tmp_path / "pi.toml").write_text(config_text({"url": "walk.csv"}), encoding="utf-8-sig")
    config = load_config(tmp_path / "pi.toml")
    assert (config.bundle, config.sources[0].url) == (tmp_path / "imu.fusewise", str(tmp_path / "walk.csv"))


def test_channels_find_their_source_by_prefix_or_by_columns():
    sources = [{"url": "a", "columns": AXES[3:]}, {"url": "b", "name": "wrist"}]
    config = make_config(sources=sources, sensors=[ACC | {"channels": ["wrist.ax", "wrist.ay"]}, GYRO])
    assert [config.source_of(sensor) for sensor in config.sensors] == [1, 0]
    assert config.columns_of(1) == {0: "ax", 1: "ay"}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"window": {"length_s": 1, "hop_s": 0.2}, "sensors": [ACC, GYRO | {"unit": "°/s"}]}, None),
        ({"sensors": [ACC, GYRO | {"unit": "rad/s"}]}, "gyro.unit"),
        ({"sensors": [ACC | {"channels": ["ay", "ax", "az"]}, GYRO]}, "acc.channels"),
        ({"sensors": [ACC]}, "sensors"),
        ({"rate_hz": 100}, "rate_hz"),
        ({"window": {"length_s": 2}}, "window.length_s"),
    ],
)
def test_what_a_bundle_must_match(changes, named):
    trained = make_config()
    reason = make_config(**changes).mismatch(trained.sensors, trained.rate_hz, trained.window)
    assert named in reason if named else reason is None
