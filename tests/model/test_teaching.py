"""Lessons, with no daemon: what they change, what they leave alone, and how they are kept."""

from functools import partial
from pathlib import Path
from types import MappingProxyType

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import Template

from fusewise.adaptation.orientation import IDENTITY
from fusewise.base.samples import Windows
from fusewise.config import load_config
from fusewise.config.inputs import Window
from fusewise.errors import UserError
from fusewise.messages import Decision, Info, Remounted, SensorFault, State
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise.publishing.discovery import discovery
from fusewise.publishing.requests import Request, TeachBody, parse_request
from fusewise.recordings.reading import read_recordings
from fusewise.replaying import replay
from fusewise.teaching import store as store_module
from fusewise.teaching.doubtful import MAX_CLIPS, DoubtfulClips
from fusewise.teaching.examples import MAX_WINDOWS, examples
from fusewise.teaching.learning import learn
from fusewise.teaching.lesson import KEPT_WINDOWS, Stretch, decode, make_lesson
from fusewise.teaching.store import LessonStore
from fusewise.teaching.teacher import Teacher
from fusewise.tools.requesting import Device
from fusewise.tools.teach import _answer, pull
from fusewise.windows.history import Clip, History
from fusewise.windows.triggers import make_windower
from fusewise_training.demo.simulation import ACTIVITIES, WINDOW, simulate, waving, write_csv
from support.boards import csv_text, fusewise
from support.streams import GYRO, during, only, push

QUARTER = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]], np.float32)


def lesson(config, origin=None, **classes):
    stretches = (
        Stretch.of(label, origin or label, 0, rows, np.empty((len(rows), 0)))
        for label, rows in classes.items()
    )
    return make_lesson(config, stretches)


def taught(trained, *lessons):
    pipeline = Pipeline(trained.config, load_model(trained.config))
    pipeline.teach(learn(trained.config, pipeline.model, lessons, [IDENTITY]), fresh=True)
    return pipeline


def labels(pipeline, samples):
    return [each.label for each in only(Decision, push(pipeline, samples, pipeline.seq * WINDOW))]


def turned(samples):
    return (samples.reshape(-1, 2, 3) @ QUARTER.T).reshape(-1, 6)


def limping(windows, person):
    """Someone's walk that training takes for stairs."""
    return simulate("stairs", windows, person) * [1.3, 0.6, 1, 0.7, 1.4, 0.5]


@pytest.fixture
def teacher(trained, tmp_path):
    return Teacher(
        trained.config, LessonStore(tmp_path / "lessons"), load_model(trained.config), None, [IDENTITY]
    )


def answer(teacher, one=None, **body):
    return teacher.answer(TeachBody(lesson=one and one.encode(), **body))[0]


def test_a_mistake_is_corrected_and_other_classes_are_left_alone(trained):
    samples, truth = trained.stream(5)
    assert "walking" not in labels(taught(trained), limping(8, 100))
    pipeline = taught(trained, lesson(trained.config, walking=limping(4, 100)))
    assert set(labels(pipeline, limping(8, 100))) == {"walking"}
    said, kept = np.array(labels(pipeline, samples)), np.array(truth) != "stairs"
    assert (said[kept] == np.array(truth)[kept]).all()


def test_what_was_not_taught_stays_novel(trained):
    pipeline = taught(trained, lesson(trained.config, waving=waving(5, 0)))
    assert not any(each.novel for each in only(Decision, push(pipeline, waving(8, 1))))
    strange = waving(8, 1)[:, [2, 0, 1, 5, 3, 4]] * 0.3
    messages = push(pipeline, strange, 800)
    assert only(State, messages)[-1].state == "unknown"


def test_background_is_unknown_for_a_reason(trained):
    samples = simulate("cycling", 12, 100)
    pipeline = taught(trained, lesson(trained.config, Unknown=samples[during(0, 5)]))
    state = only(State, push(pipeline, samples[during(5, 12)]))[-1]
    assert (state.state, state.reason) == ("unknown", "background")


@pytest.mark.parametrize("fault", [np.nan, 0.25])
def test_a_lesson_holds_without_a_sensor_and_the_fault_is_still_told(trained, fault):
    samples = waving(14, 1)
    samples[during(3, 14), GYRO] = fault
    messages = push(taught(trained, lesson(trained.config, waving=waving(6, 0))), samples)
    assert [each.sensor for each in only(SensorFault, messages)] == ["gyro"]
    assert {(each.label, each.degraded) for each in only(Decision, messages)[-6:]} == {("waving", True)}
    assert only(State, messages)[-1].state == "waving"


def test_a_lesson_holds_after_a_remounting(trained):
    pipeline = taught(trained, lesson(trained.config, waving=waving(6, 0)))
    messages = push(pipeline, turned(np.vstack([trained.stream(6)[0][600:], waving(6, 1)])))
    assert [round(each.angle, -1) for each in only(Remounted, messages)] == [90]
    assert {(each.label, each.novel) for each in only(Decision, messages)[-6:]} == {("waving", False)}


def test_labels_show_how_the_board_sits_but_a_wrong_one_does_not_turn_it(trained):
    classes = {name: turned(simulate(name, 3, 100)) for name in ("resting", "walking")}
    np.testing.assert_allclose(
        taught(trained, lesson(trained.config, **classes)).turns[0], QUARTER.T, atol=0.25
    )
    wrong = lesson(trained.config, walking=simulate("resting", 3, 100), resting=simulate("walking", 3, 100))
    assert taught(trained, wrong).turns[0] is IDENTITY


def test_a_later_lesson_on_the_same_signal_replaces_the_earlier(trained):
    first, second = (lesson(trained.config, "run", **{name: waving(5, 0)}) for name in ("wavng", "waving"))
    assert taught(trained, first, second).classes == [*sorted(ACTIVITIES), "waving"]


def test_the_report_says_what_changed_and_what_is_suspect(trained, teacher):
    report = answer(teacher, lesson(trained.config, RESTING=simulate("running", 4, 100)))
    [learnt] = report.classes
    assert (learnt.label, learnt.new, learnt.before, learnt.after) == (
        "resting",
        False,
        {"running": 10},
        {"resting": 10},
    )
    assert "contradicts training, in which such a signal is running" in report.warnings[0]
    assert "If walking was meant" in answer(teacher, lesson(trained.config, wakling=waving(3, 0))).warnings[0]
    assert not answer(teacher, lesson(trained.config, walking=simulate("walking", 4, 100))).warnings


def test_lessons_are_bounded_and_none_is_dropped_to_make_room(trained, teacher, monkeypatch):
    long = lesson(trained.config, **{name: simulate(name, 100, 100) for name in ACTIVITIES})
    assert sum(map(len, long.stretches)) == len(ACTIVITIES) * KEPT_WINDOWS * WINDOW
    assert max(each.start for each in long.stretches) == 99 * WINDOW
    many = [lesson(trained.config, str(at), walking=simulate("walking", 30, at)) for at in range(8)]
    found = examples(trained.config, [], many)
    assert len(found) <= MAX_WINDOWS and len({each.lesson for each in found}) == 8
    monkeypatch.setattr(store_module, "MAX_BYTES", 30_000)
    answer(teacher, lesson(trained.config, waving=waving(8, 0)))
    with pytest.raises(UserError, match="Make room"):
        answer(teacher, lesson(trained.config, rowing=waving(8, 0)[:, ::-1]))
    assert [each.seconds for each in answer(teacher, list=True).lessons] == [{"waving": 16}]


def test_a_damaged_lesson_is_named_and_harms_no_other(trained, teacher):
    answer(teacher, lesson(trained.config, waving=waving(3, 0)))
    answer(teacher, lesson(trained.config, rowing=waving(3, 0)[:, ::-1]))
    path = teacher.store.files()[0][1]
    path.write_bytes(path.read_bytes()[:999] + b"?" + path.read_bytes()[1000:])
    assert [bool(each.problem) for each in answer(teacher, list=True).lessons] == [True, False]
    assert teacher.answer(TeachBody(forget=1))[1].classes[-1] == "rowing"


def test_lessons_outlast_another_window_and_order_of_sensors_but_not_another_rate(trained):
    config, one = trained.config, lesson(trained.config, waving=waving(4, 0))
    other = msgspec.structs.replace(config, window=Window(3.0), sensors=config.sensors[::-1])
    np.testing.assert_allclose(
        examples(other, [], [one])[0].window.values[0, :3].T, waving(4, 0)[:150, GYRO], 1e-6
    )
    assert not examples(msgspec.structs.replace(config, rate_hz=100), [], [one])


def test_a_stored_lesson_of_format_1_opens(trained):
    [entry] = LessonStore(Path(__file__).parent / "format1.lessons").entries()
    assert set(labels(taught(trained, entry.lesson), waving(3, 1))) == {"waving"}


def test_a_bundle_of_format_1_says_why_it_cannot_be_taught(tmp_path):
    config = load_config(Path(__file__).parent / "format1.toml")
    rows = np.random.default_rng(0).normal(size=(3 * config.window_samples, len(config.channels)))
    teacher = Teacher(config, LessonStore(tmp_path), load_model(config), None, [])
    with pytest.raises(UserError, match="run `fusewise train` again"):
        answer(teacher, lesson(config, new=rows))
    assert not teacher.store.files()


def test_teach_replay_pull_and_forget_with_no_device_running(trained, tmp_path):
    path, name = trained.copy(tmp_path), '=1+"挥手", <b>'
    config, later = load_config(path), write_csv(tmp_path / "later.csv", waving(3, 1))
    fusewise("teach", path, write_csv(tmp_path / "take.csv", waving(5, 0)), "--label", name)
    assert {each.label for each in only(Decision, replay(config, later))} == {name}
    assert "挥手" not in fusewise("replay", path, later, "--untaught").output
    fusewise("teach", path, "--pull")
    [pulled] = read_recordings(config, tmp_path / "recordings")
    assert pulled.label == name and ',"=' not in next((tmp_path / "recordings").iterdir()).read_text()
    np.testing.assert_allclose(pulled.values, waving(5, 0), atol=1e-6)
    fusewise("teach", path, "--forget")
    assert list(replay(config, later)) == list(replay(config, later, lessons=False))
    assert "no lesson to undo" in fusewise("teach", path, "--undo", status=2).output
    assert "not running" in fusewise("teach", path, "--label", "x", status=2).output
    short = write_csv(tmp_path / "short.csv", waving(1, 0)[:20])
    assert "nothing to learn from" in fusewise("teach", path, short, status=2).output


@pytest.mark.parametrize(("labelled", "windows"), [(0, 5), (3, 3)])
def test_a_label_is_for_the_labelled_rows_of_a_file_or_else_for_all(trained, tmp_path, labelled, windows):
    rows = [[*row, "old" * (at < labelled * WINDOW)] for at, row in enumerate(waving(5, 0).tolist())]
    (take := tmp_path / "take.csv").write_text(csv_text(rows, [*trained.config.channels, "label"]))
    said = fusewise("teach", trained.copy(tmp_path), take, "--label", "waving").stdout
    assert f"learnt: waving {windows * trained.config.signal.window_s:g} s" in said


@settings(max_examples=200, derandomize=True)
@given(st.data())
def test_a_lesson_with_any_byte_changed_is_read_or_refused(trained, data):
    whole = bytearray(lesson(trained.config, a=waving(1, 0)[:4]).encode())
    whole[data.draw(st.integers(0, len(whole) - 1))] = data.draw(st.integers(0, 255))
    try:
        found = decode(bytes(whole))
    except UserError:
        return
    assert found.stretches[0].table.shape == (4, 6)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from([None, "burst", "motion"]), st.lists(st.integers(0, 9000), min_size=1, max_size=12))
def test_the_history_has_the_very_signal_of_each_recent_window(trained, trigger, sizes):
    """A size of 0 is a gap. The ring holds 15,000 rows."""
    config = msgspec.structs.replace(trained.config, window=Window(2.0, None if trigger else 0.7, trigger))
    history, rng, seq = History(config), np.random.default_rng(0), 0
    windower = make_windower(config, history)
    for time, size in enumerate(sizes):
        cuts = windower.push(rng.normal(size=(size, 6)), 1000.0 * time) if size else windower.finish()
        for values in (each for cut in cuts if isinstance(cut, Windows) for each in cut.values):
            np.testing.assert_array_equal(history.window(seq).rows, values.T)
            seq += 1
    assert history.window(seq) is None
    assert sum(len(each.rows) for each in history.stretches(0, history.end)) == min(sum(sizes), 15_000)


def test_doubtful_clips_keep_a_rare_kind_among_many_of_another():
    doubtful, rng = DoubtfulClips(), np.random.default_rng(0)
    for seq in range(300):
        rows = rng.normal(5 * (seq == 7), 1, (50, 3))
        doubtful.offer(Decision("", seq, 0, "", 0, "", True, False), Clip(50 * seq, 0, rows, rows[:, :0]))
    assert len(doubtful.kept) == MAX_CLIPS and 7 in doubtful.kept and 299 in doubtful.kept


def test_home_assistant_teaches_only_where_that_is_allowed(trained, teacher):
    allowed = Info("", "", ['say "hi"', "None"], [], [], requests=["teach"])
    entities = discovery("demo", allowed)["components"]
    sent = [
        Template(entities["teach"]["command_template"]).render(value=each)
        for each in entities["teach"]["options"]
    ]
    sent += [entities[key]["payload_press"] for key in ("teach_background", "teach_undo")]
    bodies = [parse_request("teach", each.encode()).body for each in sent]
    assert [(each.label, each.undo) for each in bodies] == [
        ('say "hi"', False), ("None", False), ("unknown", False), (None, True)
    ]  # fmt: skip

    def outcome(*response):
        shown = Template(entities["teach_outcome"]["value_template"])
        return shown.render(
            value_json=msgspec.json.decode(Request("teach").response(*response)), this={"state": "old"}
        )

    assert outcome(answer(teacher, lesson(trained.config, waving=waving(3, 0)))).startswith("learnt waving.")
    assert (outcome(answer(teacher, list=True)), outcome(None, "no signal")) == ("old", "no signal")
    later = msgspec.structs.replace(allowed, requests=[])
    assert "teach" not in discovery("demo", later)["components"]
    assert discovery("demo", later, [allowed])["components"]["teach"] == {"platform": "select"}


def test_a_label_that_was_replaced_is_not_pulled_for_training(trained, tmp_path, caplog):
    config, rows = load_config(path := trained.copy(tmp_path)), waving(6, 0)
    store, folder = LessonStore.of(config), tmp_path / "recordings"
    store.add(lesson(config, "run", walking=rows))
    fusewise("teach", path, "--pull", "-o", tmp_path / "early")
    for count, expected in (4, [("walking", 2), ("waving", 4)]), (6, [("waving", 4), ("waving", 6)]):
        store.add(lesson(config, "run", waving=rows[: count * WINDOW]))
        fusewise("teach", path, "--pull", "-o", folder / str(count))
        pulled = read_recordings(config, folder / str(count))
        assert sorted((each.label, len(each.values) / WINDOW) for each in pulled) == expected
    assert "a later lesson" not in caplog.text
    assert (
        "a later lesson replaced"
        in fusewise("teach", path, "--pull", "-o", tmp_path / "early").output + caplog.text
    )


def test_a_lesson_in_other_units_is_not_pulled_for_training(trained, tmp_path):
    path = trained.copy(tmp_path)
    fusewise("teach", path, write_csv(tmp_path / "waving.csv", waving(5, 0)))
    text = path.read_text()
    for unit, saved in ("deg/s", 0), ("rad/s", 1):
        path.write_text(text.replace("rad/s", unit))
        config = load_config(path)
        device = Device(
            "",
            partial(_answer, Teacher(config, LessonStore.of(config), load_model(trained.config), None, [])),
        )
        assert len(list(pull(device, config, tmp_path / "recordings"))) == saved


def test_learning_leaves_the_layer_that_is_deciding_untouched(trained, teacher):
    """The two happen in different threads."""
    deciding = teacher.answer(TeachBody(lesson=lesson(trained.config, waving=waving(3, 0)).encode()))[1]
    deciding._fits = MappingProxyType({})
    report = answer(teacher._replace(taught=deciding), lesson(trained.config, rowing=waving(3, 1)))
    assert "waving" in report.classes[0].before and not deciding._fits


def test_forgetting_one_lesson_never_forgets_all(trained, tmp_path):
    store = LessonStore.of(config := load_config(path := trained.copy(tmp_path)))
    for person in range(3):
        store.add(lesson(config, waving=waving(2, person)))
    for option in ["--forget=-1"], ["--forget", "0"], ["--forget", "waving"], ["--forget", ""]:
        fusewise("teach", path, *option, status=2)
    fusewise("teach", path, "--forget", "1")
    assert [number for number, _ in store.files()] == [2, 3]


def test_a_lesson_clears_a_sensor_that_it_explains_from_the_next_window(trained):
    samples, pipeline = simulate("walking", 14, 100), taught(trained)
    samples[:, GYRO] += np.random.default_rng(0).normal(0, 1, (len(samples), 3))
    assert only(Decision, push(pipeline, samples[during(0, 12)]))[-1].degraded
    lessons = [lesson(trained.config, walking=samples[during(2, 12)])]
    pipeline.teach(learn(trained.config, pipeline.model, lessons, [IDENTITY]), fresh=True)
    assert not any(each.degraded for each in only(Decision, push(pipeline, samples[during(12, 14)], 1200)))


@pytest.mark.parametrize(("first", "said"), [(0, "learnt only for while"), (3, "for part of waving")])
def test_the_report_says_how_much_of_a_lesson_lacks_a_sensor(trained, teacher, first, said):
    rows = waving(6, 0)
    rows[during(first, 6), GYRO] = np.nan
    assert said in answer(teacher, lesson(trained.config, waving=rows)).warnings[-1]
