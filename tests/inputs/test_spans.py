import csv
import io
import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fusewise.errors import UserError
from fusewise.recordings.reading import describe, read_recordings, stream
from fusewise.recordings.sheets import warn_once
from fusewise.recordings.spans.span import as_text, from_text
from fusewise.recordings.spans.times import clock_face
from support.boards import ACC, AXES, csv_text, make_config, noise

pytestmark = pytest.mark.usefixtures("scratch")

CONFIG = make_config()
ROWS = noise(1000)  # 20 s
CLEAN = "start,end,label\n1.5,6,walk\n6,10.5,sit down\n14,20,walk\n"
SPANS = [(1.5, 6, "walk"), (6, 10.5, "sit down"), (14, 20, "walk")]
EXPECTED = [("walk", 75, 225), ("sit down", 300, 225), ("walk", 700, 300)]
EPOCH = 1_772_668_795  # five seconds before a midnight


@pytest.fixture(autouse=True)
def fresh_warnings():
    warn_once.cache_clear()


def date(form):
    return lambda s: (datetime(2026, 3, 4, 23, 59, 55) + timedelta(seconds=s)).strftime(form)


CLOCKS = {
    "epoch": ("time", lambda s: round(EPOCH + s, 2)),
    "epoch ms": ("timestamp", lambda s: round(1000 * (EPOCH + s))),
    "millis": ("millis", lambda s: round(70_000 + 1000 * s)),
    "millis from zero": ("millis", lambda s: round(1000 * s)),
    "uptime": ("time_s", lambda s: round(500 + s, 2)),
    "ISO": ("time", date("%Y-%m-%d %H:%M:%S.%f")),
    "ISO with a zone": ("time", date("%Y-%m-%dT%H:%M:%S.%f+02:00")),
    "time of day": ("time", date("%H:%M:%S.%f")),
    "another date": ("time", date("%d/%m/%Y %H:%M:%S.%f")),
}


def recording(heading=None, spell=None, keep=range(1000)):
    if not heading:
        return csv_text(ROWS)
    return csv_text([[spell(n / 50), *ROWS[n].tolist()] for n in keep], [heading, *AXES])


def table(spell, header="start,end,label", spans=SPANS):
    return csv_text([[spell(a), spell(b), label] for a, b, label in spans], header.split(","))


def read(files, root="data", config=CONFIG, pattern=None):
    for name, text in ({"walk.csv": recording()} | files).items():
        if text is not None:
            Path("data", name).parent.mkdir(parents=True, exist_ok=True)
            Path("data", name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_recordings(config, root, pattern)


def found(files, **options):
    return [(one.label, round(one.start * 50), len(one.values)) for one in read(files, **options)]


def regions(spell, spans=SPANS):
    return [
        {"start": spell(a), "end": spell(b), "instant": False, "timeserieslabels": [c]} for a, b, c in spans
    ]


def export(tasks, form="json"):
    """Label Studio's, of each file's regions."""
    if form == "json":
        guess = [{"result": [{"value": regions(int, [(0, 999, "guess")])[0]}]}]
        return json.dumps(
            [
                {
                    "id": number,
                    "data": {"csv": url},
                    "predictions": guess,
                    "annotations": [
                        {"result": [{"type": "timeserieslabels", "value": one} for one in own]},
                        guess[0] | {"was_cancelled": True},
                    ],
                }
                for number, (url, own) in enumerate(tasks.items(), 1)
            ]
        )
    rows = [{"csv": url, "id": 1, "label": own, "annotator": 1} for url, own in tasks.items()]
    if form == "min":
        return json.dumps(rows)
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(row | {"label": json.dumps(row["label"])} for row in rows)
    return text.getvalue()


def row(seconds):
    return round(seconds * 50)


BARE = CLEAN.partition("\n")[2]
SAVED = {
    "clean": CLEAN,
    "byte-order mark and CR LF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": table(lambda s: f'"{s}"'.replace(".", ",")),
    "padding": CLEAN.replace(",", " , "),
    "spaces": BARE.replace(",", " "),
    "no header": BARE,
    "Audacity": table("{:f}".format).partition("\n")[2].replace(",", "\t").replace("\n", "\n\\\t1.0\t9.0\n"),
    "titles, comments and empty rows": "From Monday to Friday, by Anna\n\n" + CLEAN + ",,\n# the end\n",
    "other headings and order": csv_text(
        [[c, b, a] for a, b, c in SPANS], ["Activity", "Stop", "Start Time"]
    ),
    "lengths": csv_text([[a, b - a, c] for a, b, c in SPANS], ["onset", "duration", "label"]),
    "milliseconds": table(lambda s: 1000 * s, "start_ms,end_ms,label"),
    "rows": table(row, "start (row),end (row),label"),
    "mm:ss": table(clock_face),
    "out of order, in pieces": "14,20,walk\n6,9,sit down\n8,10.5,sit down\n1.5,6,walk\n10.5,14,\n",
    "a little past the end": CLEAN.replace("20", "20.5"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_spans_as_people_save_them(text):
    assert found({"walk.spans.csv": text}) == EXPECTED


@pytest.mark.parametrize("root", ["data", "data/walk.csv"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("walk.labels.csv", CLEAN),
        ("Walk_annotations.tsv", CLEAN),
        ("walk.txt", BARE),
        ("walk.csv.spans", BARE),
        ("labels.csv", CLEAN),
        ("Label Track.txt", BARE),
        ("spans.csv", csv_text([["walk.csv", *span] for span in SPANS], ["file", "start", "end", "label"])),
        ("walk.json", json.dumps([{"start": a, "end": b, "label": c} for a, b, c in SPANS])),
        ("project-1.json", export({"/data/upload/1/0a1b2c3d-walk.csv": regions(row)})),
    ],
)
def test_names_that_people_guess(name, text, root):
    assert found({name: text}, root=root) == EXPECTED
    assert sum(len(block.times) for block in stream(CONFIG, root)) == 1000


@pytest.mark.parametrize("written", ["elapsed", "clock", "studio"])
@pytest.mark.parametrize("clock", CLOCKS)
def test_times_on_any_clock_and_across_a_gap(clock, written):
    heading, spell = CLOCKS[clock]
    files = {"walk.csv": recording(heading, spell, [*range(560), *range(680, 1000)])}
    if written == "studio":
        files["walk.json"] = export({"walk.csv": regions(spell)})
    else:
        files["walk.spans.csv"] = table(spell if written == "clock" else float)
    assert found(files) == EXPECTED


@pytest.mark.parametrize("form", ["json", "min", "csv"])
def test_one_export_for_a_project(form, caplog):
    tasks = {
        "/data/upload/3/0a1b2c3d-day_1_a.csv": regions(row),
        "/data/local-files/?d=study/ben/take%201.csv": regions(row, [(0, 4, "run")]),
        "s3://bucket/walk.csv": [],
        "/data/upload/3/0a1b2c3e-gone.csv": [],
    }
    files = dict.fromkeys(["anna/day 1 (a).csv", "ben/take 1.csv", "cleo/take 1.csv"], recording())
    files[f"project-3-at-2026-03-04.{'csv' if form == 'csv' else 'json'}"] = export(tasks, form)
    assert found(files) == [*EXPECTED, ("run", 0, 200), ("cleo", 0, 1000)]
    assert "has no labelled span for walk.csv" in caplog.text


def test_a_file_for_each_sensor():
    files = {"walk.csv": None, "a.spans.csv": table(CLOCKS["epoch"][1])}
    for name, own in (("a_acc.csv", slice(3)), ("a_gyro.csv", slice(3, 6))):
        files[name] = csv_text(np.c_[EPOCH + np.arange(1000) / 50, ROWS[:, own]], ["time", "x", "y", "z"])
    assert found(files) == EXPECTED


def test_spans_come_before_a_column_a_folder_and_a_pattern(caplog):
    text = csv_text([[*one, "run", "anna"] for one in ROWS.tolist()], [*AXES, "label", "group"])
    files = {"walk.csv": None, "run/1.csv": text, "run/1.spans.csv": CLEAN}
    assert found(files) == found(files, pattern="{label}/*.csv") == EXPECTED
    assert "take the place of the label column" in caplog.text and "left out" not in caplog.text
    assert describe(read(files))[1:3] == ["2 classes, by spans: sit down, walk", "1 group, by column: anna"]


def test_a_slight_overlap_gets_no_label_and_a_file_without_spans_is_named(caplog):
    files = {"walk.spans.csv": "0,5.5,walk\n5,10,sit\n12,12,tap\n", "other.csv": recording()}
    assert found(files) == [("other", 0, 1000), ("walk", 0, 250), ("sit", 275, 225)]
    for said in ("line 2: it overlaps line 1", "line 3: the span is too short", "other.csv: has no spans"):
        assert said in caplog.text


def test_recordings_that_resemble_spans_stay_recordings():
    config = make_config({"columns": AXES[:3]}, sensors=[ACC])
    text = csv_text([[n, n + 1, "a", *ROWS[n, :3]] for n in range(99)], ["start", "end", "label", *AXES[:3]])
    bare = csv_text(np.arange(297).reshape(99, 3) / 100).partition("\n")[2]
    files = {"walk.csv": text, "walk.labels.csv": text, "x.csv": bare}
    assert found(files, config=config) == [("a", 0, 99), ("a", 0, 99), ("x", 0, 99)]


def test_notes_and_an_app_s_other_tables_change_nothing(caplog):
    files = {"README.txt": "Columns\nstart, end, label\nare, not, used\n", "run/Laps.csv": CLEAN}
    assert found(files | {"run/Raw Data.csv": recording()}) == [("run", 0, 1000), ("walk", 0, 1000)]
    assert "Laps.csv: is not used" in caplog.text


@pytest.mark.parametrize("root", ["data", "data/walk.csv"])
def test_a_workbook_is_not_passed_over_in_silence(root, caplog):
    read({"walk.spans.xlsx": b"PK"}, root)
    assert "walk.spans.xlsx: is not read" in caplog.text


def test_groups_and_rows_of_features():
    config = make_config(
        rate_hz=None, window=None, sensors=[{"name": "f", "kind": "features", "channels": AXES}]
    )
    files = {"walk.spans.csv": "start,end,label,group\n0,10,a,anna\n10,30,b,ben\n50,55,a,anna\n"}
    shown = [(one.label, one.group, len(one.values)) for one in read(files, config=config)]
    assert shown == [("a", "anna", 15), ("b", "ben", 20)]


@pytest.mark.parametrize(
    "spans", [{"p.json": export({"a.csv": regions(row)})}, {"labels/a.csv": CLEAN}], ids=["export", "folder"]
)
def test_spans_are_found_whatever_a_pattern_leaves_out(spans):
    files = {"anna/day/a.csv": recording(), "walk.spans.csv": CLEAN} | spans
    assert found(files, pattern="{group}/day/*.csv") == EXPECTED


LATE = recording("time_s", lambda s: round(3 + s, 2))
RESET = recording("time_s", lambda s: round(s % 12, 2))
MILLIS = recording("millis", lambda s: round(1000 * s))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"wlak.spans.csv": CLEAN}, "wlak.spans.csv: holds spans, but its name fits no recording"),
        ({"other/walk.spans.csv": CLEAN}, "fits no recording"),
        ({"notes.txt": BARE}, "notes.txt: holds spans"),
        ({"labels.csv": CLEAN, "run.csv": recording()}, "may be for .*run.csv or for .*walk.csv"),
        ({"walk.spans.csv": CLEAN, "walk.txt": BARE}, "both label"),
        ({"p.json": export({"/data/upload/1/0a1b2c3d-run.csv": regions(row)})}, "p.json: task 1.*run.csv"),
        ({"p.json": export({"walk.csv": regions(row)})[:-9]}, "p.json: .*export it"),
        ({"walk.spans.csv": CLEAN + "9,12,run\n"}, "line 5: run overlaps sit down of line 3 by 1.5 s"),
        ({"walk.spans.csv": CLEAN + "13,12,run\n"}, "line 5: it ends at 12, before it starts at 13"),
        ({"walk.spans.csv": CLEAN + "30,40,run\n"}, "line 5: 30 to 40.* lasts 20 s"),
        ({"walk.spans.csv": CLEAN + "30,40,run\n", "walk.csv": MILLIS}, "line 5: 30 to 40"),
        ({"walk.spans.csv": CLEAN + "11,soon,run\n"}, "line 5: 'soon' is not a time"),
        ({"walk.spans.csv": CLEAN + "11,5,12,5,run\n"}, "line 5: expected start, end, label"),
        ({"walk.spans.csv": 'start,end,label\n"1,234",9,run\n'}, "line 2: is the comma"),
        ({"walk.spans.csv": CLEAN + "#REF!,12,run\n"}, "line 5: '#REF!' is not a time"),
        ({"walk.spans.csv": ""}, "no row has a label"),
        ({"walk.spans.csv": "start,end\n1,9\n"}, "add a column called label"),
        ({"walk.spans.csv": "Beginn,Dauer,Art\n1,9,run\n"}, "give it the header start,end,label"),
        ({"walk.spans.csv": table(CLOCKS["ISO"][1])}, "has no time column"),
        ({"walk.spans.csv": table(CLOCKS["ISO"][1]), "walk.csv": recording(*CLOCKS["epoch"])}, "time zone"),
        ({"walk.spans.csv": "5,9,run\n", "walk.csv": LATE}, r"both as.*start \(elapsed\).*start \(clock\)"),
        ({"walk.spans.csv": "5,9,run\n", "walk.csv": RESET}, "starts again"),
    ],
)
def test_mistakes_are_named(files, message):
    with pytest.raises(UserError, match=message):
        read(files)


@pytest.mark.parametrize(("basis", "first"), [("elapsed", 250), ("clock", 100)])
def test_a_heading_settles_what_times_count(basis, first):
    files = {"walk.csv": LATE, "walk.spans.csv": f"start ({basis}),end,label\n5,9,run\n"}
    assert found(files) == [("run", first, 200)]


def test_an_export_s_name_settles_rows_or_clock():
    config = make_config(window={"length_s": 0.5})
    with pytest.raises(UserError, match=r"p\.clock\.json or p\.rows\.json"):
        read(
            {"walk.csv": MILLIS, "p.json": export({"walk.csv": regions(int, [(0, 800, "a")])})}, config=config
        )
    Path("data/p.json").rename("data/p.rows.json")
    assert found({"walk.csv": MILLIS}, config=config) == [("a", 0, 800)]


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.integers(0, 1000), min_size=2, max_size=8, unique=True).map(sorted),
    st.lists(st.sampled_from(["walk", "坐下", "$5 <b>", "=1+1", "007", ""]), min_size=7, max_size=7),
    st.sampled_from(sorted(CLOCKS)),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_spans_give_what_a_label_column_gives(edges, labels, clock, delimiter, by_clock):
    heading, spell = CLOCKS[clock]
    spans = [(a / 50, b / 50, c) for a, b, c in zip(edges, edges[1:], ["walk", *labels], strict=False)]
    column = [next((c for a, b, c in spans if a <= n / 50 < b), "") for n in range(1000)]
    lines = recording(heading, spell).splitlines()
    Path("column.csv").write_text(csv_text(zip(lines[1:], column, strict=True), [lines[0], "label"]), "utf-8")
    header = f"start ({'clock' if by_clock else 'elapsed'}),end,label"
    text = table(spell if by_clock else float, header, [(a, b, as_text(c)) for a, b, c in spans])
    files = {"walk.csv": "\n".join(lines), "walk.spans.csv": text.replace(",", delimiter)}
    for ours, theirs in zip(read(files), read_recordings(CONFIG, "column.csv"), strict=True):
        assert (ours.label, ours.start, ours.place) == (theirs.label, theirs.start, theirs.place)
        np.testing.assert_array_equal(ours.values, theirs.values)


@settings(derandomize=True)
@given(st.text("'=a1 -", max_size=4))
def test_a_label_survives_being_kept_text(label):
    assert from_text(as_text(label)) == label and not as_text(label).startswith(("=", "-", "1"))
