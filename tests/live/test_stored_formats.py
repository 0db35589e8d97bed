"""What an earlier release stored still opens whole. Nothing here may depend on how old it is by now."""

import subprocess

import pytest
from samples import FIXTURES

from observer.store.agents import load_agent

pytestmark = pytest.mark.usefixtures("in_process")


def unpack(archive, world):
    world.home.mkdir()
    subprocess.run(["tar", "-xzf", archive, "--no-same-owner", "-C", world.home], check=True)


@pytest.fixture(params=sorted(FIXTURES.glob("stored/*.tar.gz")), ids=lambda path: path.name)
def stored(request, world):
    unpack(request.param, world)
    return world


def test_the_ledger_is_read_undamaged_and_agrees_with_its_snapshot(stored):
    from_snapshot = load_agent(str(stored.home), "store")
    assert from_snapshot.checkpoint_at.offset > 0
    (stored.home / "agents/store/snapshot.json").unlink()
    from_ledger = load_agent(str(stored.home), "store")
    assert not from_ledger.reading.damaged and from_ledger.state == from_snapshot.state
    facts = {(fact.kind, fact.text) for fact in from_ledger.state.latest().facts.values()}
    assert facts >= {
        ("task", "Add a CSV export to the shop page"),
        ("rule", "Never touch the vendor folder."),
        ("file", "export.py"),
    }
    assert "reached a rate limit" in stored.run("log", "store", "--handshakes")


def test_the_alias_charter_notes_claim_and_correction_are_all_there(stored):
    kindled = stored.json("kindle", "shop")
    assert kindled["agent"] == "store" and "Sell teapots online." in kindled["charter"]
    assert kindled["state_snapshot"]["open_items"] == ["Ask finance about the date format", "Write the footer row"]
    assert kindled["state_snapshot"]["locks"] == ["export.py"]
    assert "zebras" not in kindled["text"] + stored.run("log", "store")


def test_the_vault_is_read_and_takes_what_was_left_unbanked(stored):
    assert len(stored.memories()) == 3
    stored.run("bank", "store", "--yes")
    assert len(stored.memories()) == 4 and stored.git(stored.home / "vault", "status", "--porcelain") == ""
    for text in ("Read the sample file first", "Try a faster CSV library"):
        hits = stored.json("recall", text, "--by", "words", "--agent", "store")["hits"]
        assert ("vault", text) in [(hit["source"], hit["text"]) for hit in hits]


def test_the_conversation_is_kept_from_the_second_format_on(world):
    unpack(FIXTURES / "stored/v2.tar.gz", world)
    conversation = world.json("kindle", "store")["text"].partition("## Conversation")[2]
    assert 'User: "go on"' in conversation
