import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fusewise.publishing import outbox as module
from fusewise.publishing.outbox import Outbox


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state" / "a.outbox"


def payloads(outbox):
    return [entry.payload for entry in outbox.read(0, 10**6)]


def fill(outbox, count, now=0):
    made = [b'{"n":"%0142d"}' % number for number in range(count)]
    for payload in made:
        outbox.add("decision", payload, now)
    outbox.save(now + 1)
    return made


def test_prompt_acknowledgements_write_nothing(path):
    outbox = Outbox(path, 1e6, pytest.fail)
    for second in range(100):
        outbox.add("decision", b"x", second)
        outbox.save(second + 0.49)
        assert outbox.overdue == 0
        outbox.settle(outbox.read(0, 1)[0].id)
        outbox.save(second + 0.9)
    outbox.close()
    assert not path.parent.exists()


def test_writing_ends_with_the_outage_though_something_is_always_in_flight(path):
    outbox = Outbox(path, 1e6, pytest.fail)
    fill(outbox, 5)
    sizes = []
    for step in range(40):
        outbox.add("decision", b"x", now := 2 + step / 4)
        outbox.settle(5 + step)
        outbox.save(now)
        sizes.append(Path(f"{path}-wal").stat().st_size)
    assert len(set(sizes)) == 1


def test_half_a_second_old_is_on_disk_even_if_never_closed(path, tmp_path):
    outbox = Outbox(path, 1e6, pytest.fail)
    outbox.add("decision", b'{"old":1}', 0)
    outbox.save(0.5)
    outbox.add("decision", b"new", 0.6)
    outbox.save(1.0)
    assert outbox.due() == 1.1
    shutil.copytree(path.parent, tmp_path / "cut")
    assert payloads(Outbox(tmp_path / "cut" / path.name, 1e6, pytest.fail)) == [b'{"old":1}']


@pytest.mark.parametrize("seed", range(5))
def test_it_is_a_queue_whatever_the_order_of_events(path, seed):
    chance, outbox, owed, now = random.Random(seed), Outbox(path, 1e6, pytest.fail), [], 0
    for step in range(400):
        now += chance.random() / 4
        roll = chance.random()
        if roll < 0.6:
            owed.append(b'{"n":%d}' % step)
            outbox.add("decision", owed[-1], now)
        elif roll < 0.75 and (entries := outbox.read(0, chance.randint(1, 12))):
            outbox.settle(entries[-1].id)
            del owed[: len(entries)]
        elif roll > 0.96:
            outbox.close()
            outbox = Outbox(path, 1e6, pytest.fail)
        outbox.save(now)
        seen = []
        while entries := outbox.read(seen[-1].id if seen else 0, 7):
            seen += entries
        assert [entry.payload for entry in seen] == owed
        assert len(outbox) == len(owed)


def test_a_full_outbox_drops_the_oldest_and_says_so(path):
    said = []
    outbox = Outbox(path, 100_000, said.append)
    made = fill(outbox, 3000)
    assert payloads(outbox) == made[outbox.dropped :]
    assert 400 < len(outbox) < 700
    assert "dropping the oldest" in said[0]
    outbox.close()
    assert path.stat().st_size <= 100_000


def test_a_full_disk_drops_the_oldest(path, monkeypatch):
    said = []
    outbox = Outbox(path, 1e9, said.append)
    made = fill(outbox, 1000)
    usage = shutil.disk_usage(path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    made += fill(outbox, 500, now=5)
    assert 400 < outbox.dropped < 600
    assert payloads(outbox) == made[outbox.dropped :]
    assert "full" in said[0]


def test_without_a_disk_the_newest_wait_in_memory(path, monkeypatch):
    monkeypatch.setattr(module, "MEMORY_LIMIT", 50)
    path.parent.write_text("a file where the folder should be")
    said = []
    outbox = Outbox(path, 1e6, said.append)
    assert fill(outbox, 80)[30:] == payloads(outbox)
    assert outbox.dropped == 30
    assert "cannot use the outbox" in said[0]
    path.parent.unlink()
    outbox.close()
    assert len(Outbox(path, 1e6, pytest.fail)) == 50


def test_a_damaged_file_is_set_aside(path):
    path.parent.mkdir()
    path.write_bytes(b"rubbish" * 1000)
    said = []
    outbox = Outbox(path, 1e6, said.append)
    made = fill(outbox, 3)
    outbox.close()
    assert "damaged" in said[0]
    assert payloads(Outbox(path, 1e6, pytest.fail)) == made
    assert path.with_suffix(".outbox.damaged").read_bytes().startswith(b"rubbish")


@pytest.mark.parametrize("row", [1, 3, 5])
@pytest.mark.parametrize(
    "damage",
    [
        "topic = NULL",
        "topic = 'deci#ion'",
        "topic = 'deci' || char(1) || 'ion'",
        "topic = CAST(x'ff' AS TEXT)",
        "topic = 'state'",
        "payload = NULL",
        "payload = 7",
        "payload = substr(payload, 1, 30)",
        "payload = CAST(x'7b22ff223a317d' AS TEXT)",
        "payload = '[]'",
        "payload = zeroblob(1000000)",
    ],
)
def test_a_bad_row_is_set_aside_and_counted_and_the_rest_are_sent(path, damage, row):
    outbox = Outbox(path, 1e7, pytest.fail)
    made = fill(outbox, 5)
    outbox.close()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"UPDATE letters SET {damage} WHERE id = {row}")
    said = []
    outbox = Outbox(path, 1e7, said.append)
    del made[row - 1]
    made += fill(outbox, 2)
    assert (payloads(outbox), len(outbox), outbox.dropped) == (made, 6, 1)
    assert "set aside" in said[0]
    outbox.close()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT count(*) FROM damaged").fetchone() == (1,)
    assert payloads(Outbox(path, 1e7, pytest.fail)) == made


@pytest.mark.parametrize("change", ["DELETE FROM letters WHERE id = 2", "UPDATE letters SET id = id - 9"])
def test_ids_with_holes_lose_nothing(path, change):
    outbox = Outbox(path, 1e6, pytest.fail)
    fill(outbox, 5)
    outbox.close()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(change)
        left = [payload for (payload,) in db.execute("SELECT payload FROM letters")]
    outbox = Outbox(path, 1e6, pytest.fail)
    assert (payloads(outbox), len(outbox)) == (left, len(left))


def test_only_an_event_that_has_waited_is_marked_late(path):
    outbox = Outbox(path, 1e6, pytest.fail)
    for now, topic in [(0, "event"), (1, "decision"), (15, "event")]:
        outbox.add(topic, b'{"seq":1}', now)
    sent = [outbox.outgoing(entry, 20) for entry in outbox.read(0, 9)]
    assert sent == [b'{"seq":1,"late":true}', b'{"seq":1}', b'{"seq":1}']
    outbox.close()
    restarted = Outbox(path, 1e6, pytest.fail)
    assert b"late" in restarted.outgoing(restarted.read(2, 1)[0], 0)


def test_a_later_format_is_left_untouched(path):
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 2")
    before, said = path.read_bytes(), []
    outbox = Outbox(path, 1e6, said.append)
    assert fill(outbox, 3) == payloads(outbox)
    outbox.close()
    assert "later release" in said[0]
    assert path.read_bytes() == before
