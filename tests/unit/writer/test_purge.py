"""A purge leaves its text nowhere, or says where."""

import gzip
import json
import random
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from msgspec import inspect

from observer.actions.plan import LaunchEvidence, launch_plan
from observer.base.ours import MARKER
from observer.config.schema import Config
from observer.daemon.loop import Daemon
from observer.memory.lasting import write_charter
from observer.operations.remains import remains
from observer.state.forgetting import STRUCTURE
from observer.state.records import Data, Fact, Origin, Row, Seat, stamp
from observer.store.agents import load_agent
from observer.store.capture_log import CaptureLog
from observer.store.ledger import Ledger
from observer.writer import requests
from observer.writer.writer import Writer
from triggers.episodes import Episode
from triggers.kinds import TRIGGERS

WORD = "plumjam"
NOW = time.time()


def planted(kind, text, plain, chance):
    """A value of a type, with the text in every string that is not structure."""
    make = lambda inner, words=text: planted(inner, words, plain, chance)  # noqa: E731
    match kind:
        case inspect.StructType():
            values = {}
            for field in kind.fields:
                is_structure = f"{kind.cls.__name__}.{field.name}" in STRUCTURE
                values[field.name] = make(field.type, plain.get(field.name, "x") if is_structure else text)
            return kind.cls(**values)
        case inspect.StrType() | inspect.AnyType():
            return text
        case inspect.LiteralType():
            return chance.choice([each for each in kind.values if each in TRIGGERS] or kind.values)
        case inspect.UnionType():
            return make(kind.types[0])
        case inspect.ListType() | inspect.SetType() | inspect.VarTupleType():
            return {inspect.ListType: list, inspect.SetType: set}.get(type(kind), tuple)([make(kind.item_type)])
        case inspect.TupleType():
            return tuple(map(make, kind.item_types))
        case inspect.DictType():
            item = make(kind.value_type)
            by_id = isinstance(item, msgspec.Struct) and type(item).__name__ != "Claim"
            return {make(kind.key_type, plain["project"] if by_id else text): item}
        case inspect.Metadata():
            return make(kind.type)
    return {inspect.BoolType: False, inspect.IntType: 3, inspect.FloatType: NOW - 60}[type(kind)]


def holding(root, word=WORD):
    def content(path):
        return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode("latin-1")

    files = (path for path in root.rglob("*") if path.is_file())
    return [path for path in files if word in f"{path.relative_to(root)} {content(path)}".lower()]


@pytest.fixture
def writer(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "shop").mkdir()
    return Writer(str(tmp_path / "state"), Config())


@pytest.mark.parametrize(("seed", "secret"), list(enumerate([WORD, f'{WORD}"é\\x', f"{WORD} on toast", f"Üİ/{WORD}"])))
def test_a_word_in_every_field_and_file_is_found_nowhere_after_a_purge(writer, tmp_path, seed, secret):
    chance, shop, store = random.Random(seed), str(tmp_path / "shop"), writer.store("a")
    plain = {"project": shop, "folder": shop, "timestamp": stamp(NOW - 60), "resets_at": stamp(NOW), "name": "a"}
    row = planted(inspect.type_info(Row), f"see {secret} here", plain, chance)
    store.append_history([row])
    store.set_user_file(str(tmp_path / "NOTES.md"))
    fact = Fact("1", "task", f"Use {secret}", NOW - 9, "user", "screen")
    store.journal.record(Row(timestamp=stamp(NOW), event="Asked.", project=shop, data=Data(add=[fact])))
    store.save(NOW)
    store.checkpoint()
    assert WORD in (tmp_path / "NOTES.md").read_text()
    forms = [secret, secret.upper(), json.dumps(secret), f"{secret[:-2]}\n{stamp(NOW)} | {secret[-2:]}"]
    folder = Path(store.folder)
    names = ["capture.log.1", "screen_now.txt", "history/old.md", f"aside/{secret.replace('/', '%2F')}", "merged/b/log"]
    stored = [path for path in folder.rglob("*") if path.suffix == ".md"]
    shared = [tmp_path / name for name in ("state/cache/recall-1.db-wal", "Library/Logs/tmbridge.log")]
    for path in [*stored, *shared, *(folder / name for name in [*names, "pending/bad.json", "ledger/.1.tmp"])]:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write("\n".join(chance.sample(forms, len(forms))))
    (folder / "aside/old.gz").write_bytes(gzip.compress(secret.encode()))
    for name in (".aider.tmbridge.md", ".goose.tmbridge.md"):
        Path(shop, name).write_text(f"{MARKER} {secret}")
    write_charter(writer.home, shop, f"Because of {secret}")
    assert remains(writer.home, secret)

    Writer(writer.home, Config()).apply(requests.Forget(agent="a", text=secret, purge=True), NOW + 5)

    assert holding(tmp_path) == []
    assert remains(writer.home, secret) == []
    loaded = load_agent(writer.home, "a")
    assert loaded.state.seat.folder == shop
    assert not loaded.reading.damaged


def launched(writer, shop, name="a"):
    prompt = f"log in with {WORD}"
    origin = Origin("claude", ("claude", "--model", "opus", prompt), variables=(("DB", f"x{WORD}"), ("MODE", "dev")))
    fact = Fact("1", "prompt", prompt, NOW, "user", "screen")
    data = Data(seat=Seat("claude", str(shop), "s", folder=str(shop), origin=origin), add=[fact])
    writer.apply(requests.Record(agent=name, row=Row(timestamp=stamp(NOW), event="Began.", data=data)), NOW)


@pytest.mark.parametrize("text", [WORD, ""])
def test_a_purged_agent_can_be_started_again(writer, tmp_path, text):
    launched(writer, tmp_path / "shop")
    writer.apply(requests.Forget(agent="a", text=text, purge=True), NOW + 1)
    origin = load_agent(writer.home, "a").state.seat.origin
    prompts = [fact.text for row in Ledger(writer.store("a").folder).rows() for fact in row.data.add]
    plan = launch_plan(LaunchEvidence("a", origin, "/", {}, first_prompts=prompts), Config())
    assert WORD not in " ".join(origin.command)
    assert (plan.command, plan.variables["MODE"]) == (("claude", "--model", "opus"), "dev")
    assert plan.missing == (["DB"] if text else [])


@pytest.mark.parametrize("name", ["a", "later"])
def test_a_purged_text_does_not_return_in_a_later_row(writer, tmp_path, name):
    launched(writer, tmp_path / "shop")
    writer.apply(requests.Forget(agent="a", text=WORD, purge=True), NOW + 1)
    launched(writer, tmp_path / "shop", name)
    assert holding(tmp_path) == []


def test_a_text_in_a_projects_path_is_reported_and_our_own_keys_are_not(writer, tmp_path):
    launched(writer, tmp_path / "shop")
    for text in ("shop", "event_code"):
        writer.apply(requests.Forget(agent="a", text=text, purge=True), NOW + 1)
    assert [each.place for each in remains(writer.home, "shop")] == [writer.store("a").folder]
    assert remains(writer.home, "event_code") == []


@pytest.mark.usefixtures("in_process")
def test_the_vault_is_hidden_and_named_with_commands_that_work(world, shop):
    for text in (f"{WORD} opens the till", f"Always ring the bell twice before you type {WORD}"):
        world.run("note", "decision", text, "--agent", "a", folder=shop)
    world.run("bank", "a", "--yes", folder=shop)
    assert "still hold" in world.run("forget", "a", WORD, "--purge", code=1)
    for command in (["kindle", "a"], ["recall", "bell till"]):
        shown = world.run(*command, folder=shop)
        assert "bell" in shown
        assert WORD not in shown
    (vault,) = world.root.rglob("vault")
    left = remains(str(vault.parent), WORD)
    assert len(left) == 4  # two memories, the index and the history
    for remnant in left:
        subprocess.run(remnant.command, shell=True, check=True)
    assert "purged: " in world.run("forget", "a", WORD, "--purge")
    world.run("note", "decision", "Use metres", "--agent", "a", folder=shop)
    world.run("bank", "a", "--yes", folder=shop)
    assert "metres" in (vault / "MEMORY.md").read_text()


@pytest.mark.usefixtures("in_process")
def test_tail_hides_a_forgotten_text_that_was_wrapped(world, shop):
    world.run("note", "state", "Begun", "--agent", "a", folder=shop)
    world.run("fold")
    (card,) = world.root.rglob("agent.json")
    log = CaptureLog(str(card.parent))
    for line in ("use the old sta", "ging host", "all is well"):
        log.mark(line, time.time() - 1)
    world.run("forget", "a", "old staging host")
    log.mark("old staging host, again", time.time() + 1)
    shown = [line.partition("== ")[2] for line in world.run("tail", "a", "--no-follow", "-n", "3").splitlines()]
    assert shown == ["[forgotten]", "all is well", "old staging host, again"]


@pytest.mark.parametrize(
    "message",
    [
        requests.Forget(agent="a", text=WORD),
        requests.Rename(agent="a", new="b"),
        requests.Dismiss(agent="a"),
        requests.RulesChanged(dropped={"a": [("/p", "1")]}),
    ],
)
def test_a_destructive_request_is_dropped_once_its_sender_has_gone(writer, tmp_path, message):
    launched(writer, tmp_path / "shop")
    daemon = SimpleNamespace(fleet=SimpleNamespace(writer=writer))
    Daemon._apply(daemon, message, SimpleNamespace(awaited=False))
    assert load_agent(writer.home, "a").state.seq == 1


@pytest.mark.parametrize("text", [WORD, ""])
def test_a_configured_block_is_purged_and_the_users_own_lines_are_not(writer, tmp_path, text):
    notes, store = tmp_path / "NOTES.md", writer.store("a")
    store.set_user_file(str(notes))
    launched(writer, tmp_path / "shop")
    assert WORD in notes.read_text()
    notes.write_text(f"{notes.read_text()}mine: {WORD}\n")
    next(Path(store.folder).glob("block-*.path")).unlink()
    Writer(writer.home, Config(handshake=str(notes))).apply(requests.Forget(agent="a", text=text, purge=True), NOW + 1)
    assert notes.read_text().count(WORD) == 1
    assert str(notes) in [each.place for each in remains(writer.home, WORD)]


def test_the_block_of_an_agent_that_was_merged_is_purged(writer, tmp_path):
    notes = tmp_path / "NOTES.md"
    writer.store("a").set_user_file(str(notes))
    launched(writer, tmp_path / "shop")
    for name in "ba":
        row = Row(timestamp=stamp(NOW), event="Ended.", episode="exit", project=str(tmp_path / "shop"))
        row.data.episode = Episode("exit", NOW, "gone")
        writer.apply(requests.Record(agent=name, row=row), NOW)
    writer.store("a").set_user_file(None)
    writer.apply(requests.Rename(agent="a", new="b", merge=True), NOW)
    assert WORD in notes.read_text()
    writer.apply(requests.Forget(agent="b", text=WORD, purge=True), NOW + 1)
    assert holding(tmp_path) == []


@pytest.mark.parametrize(("name", "stays"), [("a", False), ("ab", True)])
def test_a_purge_of_everything_empties_only_the_agents_own_standing_file(writer, tmp_path, name, stays):
    shop = tmp_path / "shop"
    for each in ("a", "ab"):
        launched(writer, shop, each)
    (shop / ".aider.tmbridge.md").write_text(writer.store(name).warm_start(str(shop), NOW))
    writer.apply(requests.Forget(agent="a", text="", purge=True), NOW + 1)
    assert bool(holding(shop)) == stays


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("name", ["a", "a very long name, " * 4 + "too"])
def test_a_purge_of_everything_reaches_what_was_written_under_an_earlier_name(writer, tmp_path, name, merge):
    shop, store = tmp_path / "shop", writer.store(name)
    store.set_user_file(str(tmp_path / "NOTES.md"))
    launched(writer, shop, name)
    store.set_user_file(None)
    (shop / ".aider.tmbridge.md").write_text(store.warm_start(str(shop), NOW))
    if merge:
        writer.apply(requests.Record(agent="b", row=Row(timestamp=stamp(NOW), event="Began.")), NOW)
    writer.apply(requests.Rename(agent=name, new="b", merge=merge), NOW)
    writer.apply(requests.Forget(agent="b", text="", purge=True), NOW + 1)
    assert [path for path in holding(tmp_path) if path.suffix == ".md"] == []


def test_a_purge_blanks_a_damaged_row_and_leaves_a_file_that_is_not_ours(writer, tmp_path):
    launched(writer, tmp_path / "shop")
    with Ledger(writer.store("a").folder).path(1).open("a") as ledger:
        ledger.write(f'{{"v":3,"event":"{WORD}\n')
    (theirs := tmp_path / "shop/.aider.tmbridge.md").write_text(f"My own {WORD}")
    Writer(writer.home, Config()).apply(requests.Forget(agent="a", text=WORD, purge=True), NOW + 1)
    assert holding(tmp_path) == [theirs]
