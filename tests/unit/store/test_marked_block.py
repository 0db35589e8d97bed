import os
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from observer.store.marked_block import BEGIN, END, keep_block, merge
from observer.store.user_file import SAVE_TAKES, UserFile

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
    assert merged.content == merge(b"mine\n", NEW, []).content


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
    return merge(theirs, text, []).content


def test_our_own_write_does_not_delay_the_next(notes):
    path, kept = notes
    kept.keep(NEW, path.stat().st_mtime)
    assert path.read_bytes() == holding(NEW, b"mine\n")


def test_a_save_in_place_is_not_cut_off(notes):
    path, kept = notes
    with path.open("wb") as editor:
        kept.keep(NEW, path.stat().st_mtime)
        editor.write(holding(OLD, b"mine\nmore\n"))
    assert kept.keep(NEW, after_the_save(path)) is None
    assert path.read_bytes() == holding(NEW, b"mine\nmore\n")


def test_a_file_that_is_moved_away_for_a_save_is_made_again_only_if_it_stays_away(notes):
    path, kept = notes
    now = after_the_save(path)
    path.rename(path.with_suffix(".bak"))
    kept.keep(NEW, now)
    assert not path.exists()
    kept.keep(NEW, now + SAVE_TAKES * 2)
    assert path.read_bytes() == holding(NEW, b"")


@pytest.mark.parametrize("moment", range(1, 7))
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
    assert path.read_bytes() == holding(NEW, b"mine\nmore\n")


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
    assert path.read_bytes() == holding(NEW, b"mine\n")
