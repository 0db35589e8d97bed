"""Where each program works, and what goes along when it moves."""

import json
import subprocess
import time

import msgspec
import pytest
from talk import Talk

from observer.programs.claude import sessions
from observer.programs.codex.rollouts import working_folder
from observer.sources.processes import AgentProcess

SESSION = "a1c13571-f6b3-435d-807a-bdbeb5d517d3"
GIFT = "/srv/gift"


def process(home, folder, command):
    words = tuple(command.split())
    return AgentProcess(7, time.time() - 1, words[0], str(folder), words, None, (("HOME", str(home)),))


def write(path, record):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record) + "\n")
    return str(path)


def move(talk, project, folder=None):
    talk.now += 1
    seat = msgspec.structs.replace(talk.journal.state.seat, project=project, folder=folder or project)
    talk.pipeline.move(seat, talk.now)


def at_work():
    talk = Talk().user("Never touch the vendor folder.").user("Add a CSV export to the invoices page.")
    return talk.edit("/srv/shop/export.py").agent("Next I will write the header row.")


def test_the_work_goes_along_and_the_files_stay():
    talk = at_work()
    move(talk, GIFT)
    assert "CSV export" in talk.under("Current task")
    assert "vendor" in talk.under("Standing rules")
    assert "export.py" not in talk.handshake
    state = talk.journal.state
    assert state.latest().project == GIFT
    assert {fact.kind for fact in state.capsule("/srv/shop").facts.values()} == {"rule", "file"}


def test_the_new_project_is_the_latest_even_if_the_old_one_was_dated_ahead():
    talk = at_work()
    talk.now -= 2
    move(talk, GIFT)
    assert talk.journal.state.latest().project == GIFT


def test_on_the_way_back_the_newer_task_is_the_current_one():
    talk = at_work()
    move(talk, GIFT)
    talk.user("Add gift wrapping to the checkout page.").agent("I will start with the form.")
    move(talk, "/srv/shop")
    assert "gift wrapping" in talk.under("Current task")
    assert "vendor" in talk.under("Standing rules")


def test_a_run_that_moves_as_it_starts_leaves_an_earlier_runs_work_behind():
    talk = at_work()
    talk.pipeline.sit(msgspec.structs.replace(talk.journal.state.seat, session="two"), talk.now, running=True)
    move(talk, GIFT)
    assert not talk.journal.capsule.facts
    assert talk.journal.state.capsule("/srv/shop").of("task")


def test_a_move_inside_the_project_changes_only_the_folder():
    talk = at_work()
    facts = dict(talk.journal.capsule.facts)
    move(talk, "/srv/shop", "/srv/shop/web")
    assert (talk.journal.state.seat.folder, talk.journal.capsule.facts) == ("/srv/shop/web", facts)


@pytest.mark.parametrize("flags", ["-C web", "--cd web", "--cd=web", "-C /srv/shop/web", "resume --last -C web"])
def test_codex_works_in_the_folder_that_it_was_given(tmp_path, flags):
    assert working_folder(process(tmp_path, "/srv/shop", f"codex {flags}"), []) == "/srv/shop/web"


def test_of_two_new_codex_worktrees_it_is_the_one_that_the_pane_names(tmp_path):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments], check=True)

    shop = tmp_path / "shop"
    git("init", "-q", shop)
    git("-C", shop, "commit", "-qm", "Start", "--allow-empty")
    for short in ("2bd7", "91aa"):
        git("-C", shop, "worktree", "add", "-qd", tmp_path / "trees" / short / "shop")
    for folder in (shop / ".git/worktrees").iterdir():
        write(folder / "codex-thread.json", {})
    codex = process(tmp_path, shop, "codex --worktree")
    assert working_folder(codex, ["  ~/trees/91aa/shop"]) == str(tmp_path / "trees/91aa/shop")
    assert working_folder(codex, ["Loading"]) is None


def test_claude_attach_is_bound_to_the_background_session_and_its_folder(tmp_path):
    write(tmp_path / ".claude/sessions/32.json", {"sessionId": SESSION, "jobId": "a1c13571", "cwd": "/srv/shop"})
    write(tmp_path / ".claude/sessions/33.json", {"sessionId": SESSION[::-1], "jobId": "ffff0000", "cwd": GIFT})
    attached = process(tmp_path, tmp_path, "claude attach a1c13571")
    assert sessions.exact(attached).path == f"{tmp_path}/.claude/projects/-srv-shop/{SESSION}.jsonl"
    assert sessions.working_folder(attached, []) == "/srv/shop"
    assert sessions.exact(process(tmp_path, tmp_path, "claude attach 00000000")) is None


def test_claudes_transcript_is_found_for_a_very_long_path(tmp_path):
    folder = f"/{'a' * 150}/{'b' * 150}"
    path = write(tmp_path / f".claude/projects/{folder.replace('/', '-')[:200]}-x7k2/{SESSION}.jsonl", {"cwd": folder})
    assert sessions.exact(process(tmp_path, folder, f"claude --resume {SESSION}")).path == path
    assert [found.path for found in sessions.candidates(process(tmp_path, folder, "claude"))] == [path]
