import os
import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from observer.store import user_file
from observer.store.user_file import BEGIN, END, SAVE_TAKES, UserFile, keep_block, merge

OLD, NEW = "# Handshake: a\n- old\n", "# Handshake: a\n- new\n"


@given(st.lists(st.sampled_from([b"\r\n", b"\n", b"# Mine", b"\xff", b" ", b"- old", b"-->"])).map(b"".join))
def test_the_users_bytes_stay_as_they_are(theirs):
    first = merge(theirs, OLD, [])
    second = merge(first.content, NEW, [OLD])
    assert second.content.split(END, 1)[1] in (b"\n" + theirs, b"\r\n" + theirs)
    assert not first.disturbed
    assert not second.disturbed


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace(BEGIN + b"\n", b""),
        lambda text: text.replace(END + b"\n", b""),
        lambda text: text.replace(BEGIN + b"\n", b"").replace(END + b"\n", b""),
        lambda text: text.replace(END, END + b"\n" + END),
        lambda text: BEGIN + b"\n" + text,
        lambda text: text.replace(b"mine\n", b"") + text,
        lambda text: text.replace(b"- old", b"- edited"),
        lambda text: b"mine\n",
    ],
)
def test_missing_or_doubled_markers_are_reported_and_restored(damage):
    merged = merge(damage(merge(b"mine\n", OLD, []).content), NEW, [OLD])
    assert merged.disturbed
    assert unpadded(merged.content) == holding(NEW, b"mine\n")


def test_a_bom_a_symlink_and_the_files_mode_are_kept(tmp_path):
    real, link = tmp_path / "real.md", tmp_path / "link.md"
    real.write_bytes(b"\xef\xbb\xbfmine")
    real.chmod(0o644)
    link.symlink_to(real)
    keep_block(str(link), NEW, [], str(tmp_path / "aside"))
    assert link.is_symlink()
    assert real.read_bytes().startswith(b"\xef\xbb\xbf" + BEGIN)
    assert real.stat().st_mode & 0o777 == 0o644


@pytest.fixture
def notes(tmp_path):
    """A user's file that holds our block, and what keeps it there."""
    path = tmp_path / "NOTES.md"
    path.write_text("mine\n")
    kept = UserFile(str(path), str(tmp_path / "agent"))
    kept.keep(OLD, after_the_save(path))
    return path, kept


def after_the_save(path):
    return path.stat().st_mtime + SAVE_TAKES * 2


def holding(text, theirs):
    return unpadded(merge(theirs, text, []).content)


def unpadded(content):
    return re.sub(rb" +\n", b"\n", content)


def test_our_own_write_does_not_delay_the_next(notes):
    path, kept = notes
    kept.keep(NEW, path.stat().st_mtime)
    assert unpadded(path.read_bytes()) == holding(NEW, b"mine\n")


def test_a_save_in_place_is_not_cut_off(notes):
    path, kept = notes
    with path.open("wb") as editor:
        kept.keep(NEW, path.stat().st_mtime)
        editor.write(holding(OLD, b"mine\nmore\n"))
    assert kept.keep(NEW, after_the_save(path)) is None
    assert unpadded(path.read_bytes()) == holding(NEW, b"mine\nmore\n")


def test_a_file_that_is_moved_away_for_a_save_is_made_again_only_if_it_stays_away(notes):
    path, kept = notes
    now = after_the_save(path)
    path.rename(path.with_suffix(".bak"))
    kept.keep(NEW, now)
    assert not path.exists()
    kept.keep(NEW, now + SAVE_TAKES * 2)
    assert unpadded(path.read_bytes()) == holding(NEW, b"")


@pytest.mark.parametrize("moment", range(1, 6))
def test_a_line_that_is_added_during_any_wait_for_the_disk_is_kept(notes, monkeypatch, moment):
    (path, kept), waits, fsync = notes, count(1), os.fsync

    def slow_disk(descriptor):
        fsync(descriptor)
        if next(waits) == moment:
            with path.open("ab") as file:
                file.write(b"more\n")

    monkeypatch.setattr(os, "fsync", slow_disk)
    for _ in range(2):
        assert kept.keep(NEW, after_the_save(path)) is None
    assert unpadded(path.read_bytes()) == holding(NEW, b"mine\nmore\n")


def test_an_edit_of_the_block_right_after_our_write_is_noticed(notes, monkeypatch):
    (path, kept), fsync = notes, os.fsync

    def edit_when_written(descriptor):
        fsync(descriptor)
        if b"- new" in path.read_bytes():
            monkeypatch.undo()
            path.write_bytes(path.read_bytes().replace(b"- new", b"- edited"))

    monkeypatch.setattr(os, "fsync", edit_when_written)
    kept.keep(NEW, after_the_save(path))
    assert "- edited" in Path(kept.keep(NEW, after_the_save(path))).read_text()
    assert unpadded(path.read_bytes()) == holding(NEW, b"mine\n")


APPENDER = """
import itertools, select, sys
for number in itertools.count():
    print(number, flush=True)
    if select.select([sys.stdin], [], [], 0.0002)[0]:
        sys.exit(str(number))
"""


def test_no_line_of_a_program_that_holds_the_file_open_is_lost_while_the_block_changes_and_grows(notes):
    path, kept = notes
    with path.open("ab") as output:
        child = subprocess.Popen(
            [sys.executable, "-c", APPENDER], stdin=subprocess.PIPE, stdout=output, stderr=subprocess.PIPE
        )
    with child:
        while not path.read_bytes().endswith(b"0\n"):
            assert child.poll() is None
        for number in range(60):
            text = OLD + "- more\n" * 300 * number
            assert kept.keep(text, after_the_save(path) + SAVE_TAKES) is None
        last = int(child.communicate()[1])
    lines = "".join(f"{number}\n" for number in range(last + 1))
    assert unpadded(path.read_bytes()) == holding(text, f"mine\n{lines}".encode())
    assert not list(path.parent.glob("agent/aside/*"))


def test_a_file_that_never_comes_to_rest_gets_its_block_all_the_same(notes):
    path, kept = notes
    start = path.stat().st_mtime
    for now in (start + 5, start + 5 + SAVE_TAKES * 2):
        assert b"- new" not in path.read_bytes()
        with path.open("ab") as file:
            file.write(b"more\n")
        os.utime(path, (now, now))
        kept.keep(NEW, now)
    assert unpadded(path.read_bytes()) == holding(NEW, b"mine\nmore\nmore\n")


def test_a_crash_while_the_users_text_moves_leaves_a_whole_copy(notes, monkeypatch):
    path, kept = notes
    before = path.read_bytes()

    def crash(descriptor, data):
        os.write(descriptor, data[:-20])
        raise KeyboardInterrupt

    monkeypatch.setattr(user_file, "write_all", crash)
    with pytest.raises(KeyboardInterrupt):
        kept.keep(OLD + "- more\n" * 2000, after_the_save(path))
    assert [copy.read_bytes() for copy in path.parent.glob("agent/aside/*")] == [before]
