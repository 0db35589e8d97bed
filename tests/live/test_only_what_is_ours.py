"""We delete, replace and hand out only what is ours to."""

import subprocess

from memories import add
from world import wait_for

from observer.delivery.standing_file import NOBODYS
from observer.memory.lasting import write_charter
from observer.operations.uninstall import files_in

THEIRS = (
    "agents/reviewer.md",
    "agents/planner/STATE.md",
    "agents/planner/agent.json",
    "agents/shop/my-notes.md",
    "cache/thumbnails.db",
    "charters/club.md",
    "vault/diary.md",
)


def test_a_purge_of_a_shared_folder_deletes_all_of_ours_and_names_the_rest(world):
    daemon = world.watch()
    world.say(world.working_agent(), "/compact")
    world.run("rename", "shop", "store")
    world.run("rename", "store", "shop")
    add(world.home, "Deploys run on Friday")
    write_charter(str(world.home), str(world.root), "Sell hay")
    world.run("recall", "Friday", "--by", "words")
    daemon.terminate()
    daemon.wait()
    for name in THEIRS:
        (world.home / name).parent.mkdir(exist_ok=True)
        (world.home / name).write_text("{}")
    world.run("forget", "shop", "vendor", "--purge", "--yes")
    said = world.run("uninstall", "--yes", "--purge")
    assert {str(path.relative_to(world.home)) for path in files_in(world.home)} == set(THEIRS)
    assert "~/state/vault/diary.md" in said
    assert not (world.home / "vault/.git").exists()


def test_a_standing_file_holds_a_handshake_only_while_its_agent_is_its_one_reader(world):
    world.run("connect", "aider", "--yes")
    world.configure("profile: claude")  # the stand-in's screen, under aider's name
    daemon, project, aider = world.watch(), world.project("shop"), world.stand_in("aider")
    path = project / ".aider.tmbridge.md"
    world.tmux.session("idle")
    pane = world.tmux.session("shop", aider, folder=project)
    wait_for(lambda: "for shortcuts" in world.tmux.screen(pane))
    world.say(pane, "Add a CSV export to the shop page")
    wait_for(lambda: "CSV export" in world.read(path))

    unwatched = world.server()
    unwatched.session("other", aider, folder=project)
    wait_for(lambda: world.read(path) == NOBODYS)
    unwatched.kill()
    wait_for(lambda: "CSV export" in world.read(path))

    daemon.terminate()
    daemon.wait()
    assert world.read(path) == NOBODYS
    daemon = world.watch()
    wait_for(lambda: "CSV export" in world.read(path))

    world.tmux("kill-session", "-t", "shop")
    wait_for(lambda: world.read(path) == NOBODYS)
    world.tmux.session("shop", aider, folder=project)
    wait_for(lambda: "CSV export" in world.read(path))

    daemon.kill()
    daemon.wait()
    world.tmux("kill-session", "-t", "shop")
    world.watch()
    wait_for(lambda: world.read(path) == NOBODYS)

    path.write_text("Mine")
    world.tmux.session("shop", aider, folder=project)
    wait_for(lambda: "not ours" in str(world.agent("shop").warnings))
    assert path.read_text() == "Mine"


def test_a_vault_that_went_with_the_state_folder_is_told_of_until_the_notice_is_deleted(world):
    add(world.home, "Deploys run on Friday")
    world.watch()
    world.working_agent()
    subprocess.run(["mv", world.home, world.root / "trash"], check=True)
    loss = "deleted, and the vault with it"
    wait_for(lambda: world.report().daemon.running and loss in str(world.report().warnings))
    assert loss in world.read(world.root / "daemon.log")
    assert loss in world.run("kindle", "shop")
    (world.home / "lost-memory.txt").unlink()
    world.flush()
    assert loss not in world.run("status")
