import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from nextfix.errors import NextfixError
from nextfix.learning.storage import open_storage
from tests.learning.fleet import nextfix
from tests.learning.relay import relayed

GATEWAY_TIMEOUT = 504, [], b""


def add(storage, word):
    storage.update("log", lambda old: (old or b"") + word, "lock")


def test_a_writer_that_stalls_cannot_undo_its_successors_work(location):
    slow, quick, seen = open_storage(location), open_storage(location), []

    def overtaken_once(old):
        if not seen:
            add(quick, b" quick")
        seen.append(old)
        return old + b" slow"

    add(quick, b"first")
    slow.update("log", overtaken_once, "lock")
    assert seen == [b"first", b"first quick"]
    assert (quick.read("log"), quick.names()) == (b"first quick slow", ["log"])


def test_nor_can_one_that_stalls_just_before_its_rename(tmp_path, monkeypatch):
    storage = open_storage(tmp_path)

    def overtaken(draft, target):
        monkeypatch.undo()
        add(storage, b"quick")
        return draft.replace(target)

    monkeypatch.setattr(Path, "replace", overtaken)
    add(storage, b" slow")
    assert (storage.read("log"), storage.names()) == (b"quick slow", ["log"])


def test_writers_that_race_lose_nothing_that_they_were_told_is_written(location):
    def write(letter):
        storage, written = open_storage(location), 0
        for _ in range(10):
            with suppress(OSError):
                add(storage, letter)
                written += 1
        return letter * written

    with ThreadPoolExecutor(3) as pool:
        written = b"".join(pool.map(write, [b"a", b"b", b"c"]))
    assert written and sorted(open_storage(location).read("log")) == list(written)


@pytest.mark.tools
@pytest.mark.parametrize("held_back", [b"a", b"ab"])
def test_a_write_that_timed_out_and_lands_late_changes_nothing(bucket, held_back):
    late = []

    def on_write(body, deliver):
        if body != held_back or late:
            return deliver()
        late.append(deliver)
        return GATEWAY_TIMEOUT

    with relayed(bucket(uuid.uuid4().hex), on_write) as uri:
        storage = open_storage(uri)
        for letter in (b"a", b"b", b"c"):
            add(storage, letter)
        assert late[0]()[0] == 412
        assert storage.read("log") == b"abc"


@pytest.mark.tools
def test_a_write_whose_answer_was_lost_is_not_made_twice(bucket):
    statuses = []

    def on_write(body, deliver):
        answer = deliver()
        if body == b"a":
            statuses.append(answer[0])
        return GATEWAY_TIMEOUT if statuses == [200] else answer

    with relayed(bucket(uuid.uuid4().hex), on_write) as uri:
        add(open_storage(uri), b"a")
        assert (statuses, open_storage(uri).read("log")) == ([200, 412], b"a")


@pytest.mark.tools
def test_a_server_that_ignores_conditions_is_refused(bucket):
    def accept_all(body, deliver):
        deliver()
        return 200, [("ETag", '"any"')], b""

    with relayed(bucket(uuid.uuid4().hex), accept_all) as uri:
        with pytest.raises(NextfixError, match="ignores the conditions of a write"):
            add(open_storage(uri), b"a")
        assert open_storage(uri).names() == []


@pytest.mark.parametrize(
    ("uri", "cause"),
    [("ftp://user:secret@host/a", "a URI that starts s3://"), ("s3://a?colour=secret", "colour")],
)
def test_a_uri_that_cannot_be_used_is_refused_without_its_secrets(uri, cause):
    with pytest.raises(NextfixError, match=cause) as refusal:
        open_storage(uri)
    assert "secret" not in str(refusal.value)


def test_a_command_that_reads_only_files_says_so_of_a_uri(tmp_path):
    arguments = "dead-reckoning", "s3://key:secret@fleet/archive", "--out", tmp_path
    refusal = nextfix("predict", *arguments, fails=True)
    assert "no URI" in refusal and "secret" not in refusal
