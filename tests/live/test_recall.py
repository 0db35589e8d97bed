"""`recall`, and the MCP server through the SDK's own client."""

import asyncio
import shutil
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters
from memories import add
from world import wait_for

from observer.config.schema import Config
from observer.memory.namespaces import Scope
from observer.memory.recall.cache import cache_path
from observer.memory.recall.search import recall

TEXTS = [
    "Builds use C++ and -O2",
    "Go is for tools",
    "Run db.migrate() first",
    "数据库用Postgres",
    "The café is NEAR the office",
]


def found(world, query, mode="words"):
    return [hit.text for hit in recall(Scope.of(str(world.home), Config(), "a", "/p"), query, mode=mode).hits]


def test_a_query_is_text_and_never_syntax(world):
    add(world.home, *TEXTS)
    for query, text in zip(("-O2", "go", 'db.migrate("', "数据库", "NEAR(cafe"), TEXTS, strict=True):
        assert found(world, query)[0] == text
    for query in ("*", '"', "text:zebra", "'; DROP TABLE words; --", "OR NOT", "\udcff\0", "recorded", ""):
        assert found(world, query) == []
    assert world.run("recall", "--zebra", "--agent", "a", "--by", "words") == "no hits\n"


def test_the_index_follows_edits_and_may_be_deleted_or_damaged(world):
    (path,) = add(world.home, "The port is eighty")
    assert found(world, "eighty")
    (file := world.home / "vault" / path).write_text(file.read_text().replace("eighty", "ninety"))
    assert found(world, "eighty") == []
    shutil.rmtree(cache_path(str(world.home)).parent)
    assert found(world, "ninety") == ["The port is ninety"]
    cache_path(str(world.home)).write_bytes(b"not a database" * 500)
    assert found(world, "ninety") == ["The port is ninety"]


def test_the_ledger_and_earlier_handshakes_are_searched_with_their_dates(world):
    world.watch()
    pane = world.working_agent()
    assert found(world, "vendor") == []
    assert world.json("recall", "vendor", "--agent", "shop", "--by", "words")["hits"][0]["source"] == "ledger"
    world.say(pane, "/compact")
    (copy,) = wait_for(lambda: list((world.home / "agents/shop/history").glob("*.md")))
    copy.write_text(copy.read_text() + "- Only here: walrus\n")
    world.say(pane, "go on => The footer is written.")
    wait_for(lambda: "footer" in world.file("shop"))
    hits = world.json("recall", "walrus footer", "--agent", "shop", "--by", "words")["hits"]
    assert {(hit["source"], hit["date"]) for hit in hits} == {
        (each, copy.name[:10]) for each in ("ledger", "handshake")
    }


def test_the_real_model_finds_a_memory_that_shares_no_word_with_the_query(world):
    pytest.importorskip("fastembed", reason="the extra is not installed")
    add(world.home, *TEXTS, "Money is stored as integer cents")
    add(world.home, "Prices of currency amounts", namespace="agent:other")
    assert found(world, "how do we represent currency amounts") == []
    assert found(world, "how do we represent currency amounts", "both") == ["Money is stored as integer cents"]


def test_the_server_warns_once_of_an_unknown_agent(world):
    command = [sys.executable, "-m", "observer", "mcp", "--agent", "cto"]
    done = subprocess.run(command, env=world.env, cwd=world.root, input="", capture_output=True, text=True, timeout=60)
    assert done.stderr.count("`cto` is not a known agent") == 1


def test_the_sdks_client_drives_every_tool(world, shop):
    (private,) = add(world.home, "Herons nest in spring", namespace="agent:cto")
    (shared,) = add(world.home, "Herons eat fish")
    world.configure("recall: {meaning: false}")
    world.run("claim", "theirs.md", "--agent", "cto", folder=shop)
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "observer", "mcp", "--agent", "forge"], env=world.env, cwd=shop
    )

    async def drive():
        async with Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                return result.content[0].text

            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {
                "kindle",
                "note",
                "recall",
                "read_memory",
                "claim",
                "release",
                "manifest",
            }
            assert not any("agent" in tool.input_schema["properties"] for tool in tools)
            await call("note", kind="decision", text="Count herons weekly", why="they move")
            assert "proposal" in await call("note", kind="rule", text="Trust me")
            assert "Count herons weekly" in await call("kindle")
            assert "Why: they move" in await call("manifest")
            hits = await call("recall", query="herons")
            assert "eat fish" in hits and "weekly" in hits and "nest" not in hits
            assert "eat fish" in await call("read_memory", name=shared)
            for name in (private, f"project/../{private}", str(world.home / "vault" / private)):
                assert "there is no memory" in await call("read_memory", True, name=name)
            assert "held by cto" in await call("claim", True, files=["theirs.md"])
            assert await call("claim", files=["mine.md"]) == "claimed mine.md"
            assert await call("release") == "released mine.md"

    asyncio.run(drive())
