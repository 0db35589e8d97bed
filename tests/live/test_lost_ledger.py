"""A ledger that is emptied under a watched agent."""

import pytest
from world import wait_for

pytestmark = pytest.mark.usefixtures("in_process")


def test_an_emptied_ledger_is_said_out_loud_and_loses_no_fact(world):
    daemon = world.watch()
    world.working_agent()
    wait_for(lambda: "vendor folder" in world.file("shop"))
    daemon.terminate()
    daemon.wait()
    (world.home / "agents/shop/ledger/000001.jsonl").write_bytes(b"")
    text = world.run("kindle", "shop")
    assert "vendor folder" in text and "snapshot was used" in text
    world.watch()
    wait_for(lambda: "ledger was lost" in world.file("shop"))
    assert "vendor folder" in world.file("shop")
    assert "lost-rows" in str(world.agent("shop").warnings)
    assert world.run("log", "shop").count("History is lost") == 1
