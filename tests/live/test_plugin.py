"""A separate package that adds a made-up program: the example of docs/adding-a-program.md."""

import json
import shutil
import sys
import tomllib

import pytest
from samples import FIXTURES
from world import wait_for

RULE = "Never touch the vendor folder."
ROW = json.dumps({"robot_role": "user", "time": 1_700_000_000, "text": RULE})
ROBOT = f"""#!{sys.executable}
import os, pathlib, time
folder = pathlib.Path.home() / ".robot"
folder.mkdir(exist_ok=True)
(folder / f"{{os.getpid()}}.jsonl").write_text({ROW!r}.replace("1700000000", str(time.time())) + "\\n")
print("Robot v1\\n" + "-" * 20)
input("you> ")
"""


@pytest.fixture
def package(world):
    """The package, laid out as an installer leaves it, in a folder on the path."""
    site = world.root / "site"
    shutil.copytree(FIXTURES / "plugin/tmbridge_robot", site / "tmbridge_robot")
    groups = tomllib.loads((FIXTURES / "plugin/pyproject.toml").read_text())["project"]["entry-points"]
    metadata = site / "tmbridge_robot-1.0.dist-info"
    metadata.mkdir()
    for group, points in groups.items():
        (metadata / "entry_points.txt").write_text(f"[{group}]\nrobot = {points['robot']}\n")
    world.env["PYTHONPATH"] = str(site)
    return site / "tmbridge_robot"


def test_watch_replay_and_connect_work_with_it(world, package):
    (world.root / "talk").write_text(ROW + "\n")
    assert "vendor folder" in world.json("replay", "--transcript", "talk")["handshake"]
    world.run("connect", "robot", "--yes")
    assert "-m observer hook" in world.read(world.root / ".robot/settings.json")
    robot = world.root / "robot"
    robot.write_text(ROBOT)
    robot.chmod(0o755)
    world.tmux.session("shop", robot, folder=world.project("shop"))
    world.watch()
    wait_for(lambda: "vendor folder" in world.file("shop"))  # only its transcript holds this


@pytest.mark.parametrize("broken", ["__init__.py", "robot.yaml"])
def test_a_broken_one_is_named_and_stops_nothing_else(world, package, broken):
    (package / broken).write_text("[")
    assert "warning: the plug-in `robot`" in world.run("connect", "robot", "--yes", code=2)
    world.run("connect", "claude", "--yes")


def test_one_with_a_shared_server_is_accepted(world, package):
    with (package / "robot.yaml").open("a") as profile:
        profile.write("shared_server: 'serve'\nsession_variable: 'ROBOT_SESSION'\n")
    world.run("connect", "robot", "--yes")
    assert "-m observer hook" in world.read(world.root / ".robot/settings.json")
