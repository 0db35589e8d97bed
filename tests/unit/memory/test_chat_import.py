"""Importing a chat: its locks, what is forgotten of it, and its pieces."""

import json
import time

import pytest

from observer.config.schema import Config
from observer.memory.chat.reading import read_chat
from observer.state.forgetting import shown_row
from observer.state.rows import episode_row
from observer.store.agents import load_agent
from observer.store.ledger import Ledger
from observer.writer import writer as writing
from observer.writer.requests import Forget, Import
from observer.writer.writer import Writer
from triggers.episodes import Change, Episode


@pytest.mark.usefixtures("in_process")
def test_an_import_that_was_stopped_goes_on_where_it_was(world, shop, monkeypatch):
    chat = "".join(f"| 2026-01-01 | DECISION | Chose option {number} |\n" for number in range(10))
    apply, sent = Writer.apply, []

    def stopping(writer, request, now):
        sent.append(len(request.entries))
        if len(sent) == 2:
            raise OSError(0, "stopped")
        return apply(writer, request, now)

    monkeypatch.setattr(writing, "IMPORT_SLICE", 0)
    monkeypatch.setattr(Writer, "apply", stopping)
    world.run("import", "--agent", "a", stdin=chat, folder=shop, code=1)
    again = world.run("import", "--agent", "a", "--json", stdin=chat, folder=shop)
    assert json.loads(again) == {"imported": 9, "known": 1}
    assert sent == [10, 9, 10, *range(8, 0, -1)]


def request_for(*rows):
    chat = "\n".join(f"| 2026-01-01 | {row} |" for row in rows)
    return Import(agent="a", project="/p", entries=read_chat(chat, "chat"))


@pytest.mark.parametrize(
    ("released", "freed"),
    [
        ("`docs/README.md`", ["docs/README.md"]),
        ("configure.py", []),
        ("`b.py`", []),
        ("Released the intro after the last edits", ["the intro"]),
    ],
)
def test_a_release_frees_only_the_lock_that_it_names(tmp_path, released, freed):
    locks = ["README.md", "docs/README.md", "config.py", "a.py", "the intro", "this"]
    request = request_for(*(f"LOCK_SET | {lock}" for lock in locks), f"LOCK_RELEASE | {released}")
    Writer(str(tmp_path), Config()).apply(request, time.time())
    assert list(load_agent(str(tmp_path), "a").state.claims) == [f"/p/{lock}" for lock in locks if lock not in freed]


def test_what_is_forgotten_leaves_the_sentences_of_imported_rows_too(tmp_path):
    writer = Writer(str(tmp_path), Config())
    rows = ["BOOT | Read both | standard | null | Sue Acme", "ERROR | Acme hung up | standard | null | none"]
    writer.apply(request_for(*rows), time.time())
    writer.apply(Forget(agent="a", text="acme"), time.time())
    store = writer.store("a")
    shown = str([shown_row(row, store.journal.state.tombstones) for row in Ledger(store.folder).rows()])
    assert "Read both" in shown
    assert "Acme" not in shown


def test_the_manifest_waits_for_the_last_piece_or_for_the_sender_to_stop(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "IMPORT_SLICE", 0)
    monkeypatch.setattr("observer.writer.agent_store.STEPS_LAG", 3600)
    writer, manifest = Writer(str(tmp_path), Config()), tmp_path / "agents/a/MANIFEST.md"
    request = request_for("DECISION | Use metres", "DECISION | Use cents")
    writer.apply(request, time.time())
    writer.store("a").flush(time.time())
    assert len(load_agent(str(tmp_path), "a").state.unbanked) == 1
    assert not manifest.exists()
    with monkeypatch.context() as later:
        later.setattr("observer.writer.agent_store.STEPS_LAG", 0)
        writer.store("a").flush(time.time())
    assert "Use metres" in manifest.read_text()
    writer.apply(request, time.time())
    assert "Use cents" in manifest.read_text()


def test_an_end_in_the_middle_of_an_import_keeps_its_dated_handshake(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "IMPORT_SLICE", 0)
    writer, end = Writer(str(tmp_path), Config()), episode_row(Change(Episode("exit", time.time(), "gone"), True))
    end.project = "/p"
    writer.store("a").journal.record(end)
    writer.apply(request_for("DECISION | Use metres", "DECISION | Use cents"), time.time())
    assert len(list(tmp_path.glob("agents/a/history/*-exit.md"))) == 1
