"""The vault, its namespaces, and the state that travels with an agent."""

import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from memories import add

from observer.config.schema import Config
from observer.memory.lasting import LastingMemoryCache
from observer.memory.warm_start import warm_start
from observer.state.fold import fold
from observer.state.notes import Note, note_row
from observer.state.records import AgentState

CLEAN = "---\nname: deploys\ndescription: Deploys run on Friday\ntype: project\n---\nOnly then.\n"


def linked(index):
    return sorted(re.findall(r"\]\((.*?)\)", index.read_text()))


@pytest.mark.usefixtures("in_process")
def test_a_lesson_and_a_backlog_item_travel_with_their_agent_and_reach_no_other(world, shop):
    world.note("cto", "lesson", "Rehearse migrations on a copy", folder=shop)
    world.note("cto", "backlog", "Retire the migrations dashboard", folder=shop)
    world.note("cto", "decision", "Prices are kept in cents", folder=shop)
    world.person("note", "rule", "Never touch vendor", "--agent", "cto", folder=shop)
    world.note("forge", "state", "Starting out", folder=shop)
    world.run("bank", "cto", "--yes")
    assert len(linked(world.home / "vault/agents/cto/MEMORY.md")) == 2
    (other := world.project("other")).joinpath("BACKLOG.md").touch()
    text = world.run("kindle", "cto", folder=other)
    assert [text.count(each) for each in ("Rehearse", "Retire the", "in cents", "BACKLOG.md", "vendor")] == [
        1,
        1,
        1,
        1,
        0,
    ]
    assert len(world.file("cto", "STATE.md").splitlines()) < 40
    hits = world.json("recall", "migration", "--agent", "cto", "--by", "words", folder=other)["hits"]
    assert [hit["source"] for hit in hits] == ["vault", "vault"]
    assert "in cents" in world.run("kindle", "forge", folder=shop)
    world.env["TMBRIDGE_AGENT"] = "forge"
    for command in (["kindle"], ["recall", "migrations", "--by", "words"], ["vault", "list"]):
        assert "migrations" not in world.run(*command, folder=shop)
    assert "no memory" in world.run("vault", "show", hits[0]["place"], code=1)
    for command in (["kindle", "cto"], ["log", "cto"], ["manifest", "cto"], ["recall", "migrations", "--agent", "cto"]):
        assert "may not read" in world.run(*command, code=1)
    world.configure("vault: {aliases: {chief: 'agent:cto'}}\nagents: {forge: {reads: [chief]}}")
    text = world.run("kindle", folder=shop)
    assert "Rehearse" in text and "in cents" not in text
    world.run("rename", "cto", "boss")
    assert "Rehearse" in world.run("kindle", "boss", folder=other)


def test_five_agents_write_at_once_and_two_clones_merge_with_nothing_lost(world):
    def write(agent):
        for number, namespace in enumerate(("global", "agent")):
            world.run("vault", "add", f"Fact {number} of {agent}", "--namespace", namespace, "--agent", agent)

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(write, "abcde"))
    here, there, bare = world.home / "vault", world.root / "laptop/vault", world.root / "bare.git"
    for commit in world.git(here, "log", "--format=%H", "--grep=Remember").split():
        assert len(world.git(here, "show", "--format=", "--name-only", commit).split()) == 2
    world.git(world.root, "init", "-q", "--bare", "-b", "main", bare)
    for turn in range(2):  # the two were begun apart, and then both add again
        add(there.parent, "The same fact" * (turn + 1), f"From the laptop {turn}")
        add(there.parent, f"Private {turn}", namespace="agent:a")
        add(world.home, "The same fact" * (turn + 1), f"From the desk {turn}")
        world.git(here, "push", "-q", bare, "main")
        world.git(there, "pull", "-q", "--rebase" if turn else "--no-rebase", bare, "main")
        world.git(there, "push", "-q", bare, "main")
        world.git(here, "pull", "-q", "--ff-only", bare, "main")
    assert len(world.memories()) == 20
    assert linked(here / "MEMORY.md") == sorted(path for path in world.memories() if not path.startswith("agents/"))
    assert len(linked(here / "agents/a/MEMORY.md")) == 3
    world.run("vault", "check")


def test_a_persons_edits_are_picked_up_and_never_overwritten(world):
    first, second = add(world.home, "The port is 80", "The host is alpha")
    vault = world.home / "vault"
    index = vault / "MEMORY.md"
    index.write_text(index.read_text().replace("is alpha", "is beta") + "\n## Mine\n- Call before noon\n")
    for port in ("81", "82"):
        (vault / first).write_text(edited := re.sub(r"is 8\d", f"is {port}", (vault / first).read_text()))
        add(world.home, f"Another, after {port}")
        assert (vault / first).read_text() == edited
    for text in (
        index.read_text(),
        warm_start(
            AgentState("a"), "/p", time.time(), lasting=LastingMemoryCache(str(world.home), Config()).lasting("a", "/p")
        ),
    ):
        assert re.findall(r"The \w+ is \w+", text) in (
            ["The port is 82", "The host is beta"],
            ["The host is beta", "The port is 82"],
        )
        assert "Call before noon" in text
    assert world.git(vault, "status", "--porcelain") == "" and "alpha" in (vault / second).read_text()


@pytest.mark.usefixtures("in_process")
def test_check_finds_each_kind_of_fault_and_fix_rebuilds_the_index(world, shop):
    (shop / "old.py").touch()
    world.run("vault", "add", "The entry point is old.py, on Node.js", folder=shop)
    world.run("vault", "add", "Freeze until May", "--review", "2020-05-01", "--name", "freeze")
    vault = world.home / "vault"
    (vault / add(world.home, "Gone soon")[0]).unlink()
    (shop / "old.py").unlink()
    (vault / "project/bare.md").write_text("# Bare\nSee [[nowhere]]; token=ghp_" + "a1B2" * 9)
    (vault / "project/wide.md").write_bytes(CLEAN.encode("utf-16"))
    told = world.person("vault", "check")
    for finding in (
        "old.py is gone",
        "due on 2020-05-01",
        "MEMORY.md: broken link",
        "orphan",
        "missing fields",
        "secret",
        "named nowhere",
        "wide.md: unreadable: it is not UTF-8",
        "exit 1",
    ):
        assert finding in told
    assert "Node.js is gone" not in told
    world.note("a", "state", "Looking around", folder=shop)
    text = world.run("kindle", "a", folder=shop)
    assert text.count("needs a check") == 2 and "ghp_" not in text and "cannot be read" in text
    (vault / "project/wide.md").unlink()
    world.run("vault", "check", "--fix", code=1)
    assert linked(vault / "MEMORY.md") == sorted(world.memories())
    assert "ghp_" not in world.git(vault, "log", "-p")
    world.run("vault", "add", "The freeze is over", "--name", "freeze")
    assert "until May" not in world.run("vault", "list") and "until May" in "".join(world.memories().values())


@pytest.mark.usefixtures("in_process")
def test_anothers_write_of_an_owned_type_is_a_proposal(world):
    world.configure("vault: {owners: {user: cto}}")
    assert world.json("vault", "add", "Likes tea", "--type", "user", "--agent", "cto")["added"]
    assert world.json("vault", "add", "Likes rum", "--type", "user", "--how", "Pour it", "--agent", "forge")["proposed"]
    world.run("bank", "forge", "--yes")
    assert len(world.memories()) == 1
    world.person("bank", "forge", "--yes")
    assert ["Pour it" in text for path, text in world.memories().items() if path.startswith("user/likes-rum")] == [True]
    world.configure("vault: {owners: {users: cto}}")
    assert "feedback" in world.run("vault", "list", code=2)


@pytest.mark.usefixtures("in_process")
def test_a_flat_memory_folder_and_a_vault_are_imported_once(world, shop):
    theirs = world.root / "memory"
    theirs.mkdir()
    (theirs / "MEMORY.md").write_text("# Index\n- [Deploys](deploys.md) — when\n- Tests need Docker\n")
    (theirs / "deploys.md").write_text(CLEAN)
    (theirs / "style.md").write_text(
        "---\nname: style\ndescription: Short answers\nmetadata:\n  type: feedback\n---\nAlways.\n"
    )
    assert world.json("import", theirs, folder=shop)["imported"] == 3
    (theirs / "broken.md").write_text("---\nname: broken\nText")
    assert "broken.md: its front matter has no closing" in world.run("import", theirs, folder=shop, code=1)
    assert len(world.memories()) == 3 and {"project/deploys.md", "feedback/style.md"} < world.memories().keys()
    assert "namespace: project:~/shop" in world.memories()["project/deploys.md"]
    before = world.run("vault", "list")
    shutil.move(world.home / "vault", world.root / "old")
    world.run("import", world.root / "old")
    assert sorted(world.run("vault", "list").split("\n")) == sorted(before.split("\n"))


def test_a_full_warm_start_keeps_its_budget_its_order_and_the_most_relevant_lines(world):
    add(
        world.home,
        "Invoices are numbered without gaps",
        *(f"Filler x{number} about nothing much at all, at length" for number in range(300)),
    )
    state, now = AgentState("a"), time.time()
    for kind in ("lesson", "backlog", "decision", "open"):
        for number in range(40):
            fold(
                state,
                note_row(
                    state, Note(kind=kind, text=f"{kind} {number} " + "long " * 30, why="so " * 60, project="/p"), now
                ),
            )
    fold(state, note_row(state, Note(kind="state", text="Renumbering the invoices", project="/p"), now))
    text = warm_start(
        state, "/p", now, ["bad"], "", LastingMemoryCache(str(world.home), Config()).lasting("a", "/p"), 4000
    )
    assert len(text) <= 9800
    places = [
        text.index(part)
        for part in ("Warning", "# Agent state", "# Memory index", "# Handshake", "# More recent", "# STATE_SNAPSHOT")
    ]
    assert places == sorted(places)
    text = warm_start(
        AgentState("a", capsules=state.capsules),
        "/p",
        now,
        lasting=LastingMemoryCache(str(world.home), Config()).lasting("a", "/p"),
        handshake_size=4000,
    )
    assert "without gaps" in text and text.count("Filler") + int(re.search(r"(\d+) more memories", text)[1]) == 300
