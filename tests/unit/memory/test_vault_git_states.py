"""The vault refuses a write that git would lose, and takes no side in a conflict."""

import subprocess
import sys

import pytest

from observer.base.errors import Refused
from observer.config.schema import Config
from observer.memory.lasting import LastingMemoryCache
from observer.memory.vault.checking import findings
from observer.memory.vault.importing import read_foreign
from observer.memory.vault.memory import compose
from observer.memory.vault.reading import VaultReader
from observer.memory.vault.writing import writing


def add(home, text):
    with writing(str(home)) as vault:
        return vault.add([compose(text, 1.7e9, 4e9, {})])[0][0]


def git(home, *arguments):
    command = ["git", "-C", home / "vault", "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout


def problems(home):
    folder = str(home / "vault")
    return {each.problem for each in findings(folder, VaultReader(folder).read(), 1.7e9)}


def refuses(home, cause):
    head = git(home, "rev-parse", "HEAD")
    with pytest.raises(Refused, match=cause):
        add(home, "Prices are kept in cents")
    assert git(home, "rev-parse", "HEAD") == head


def test_a_detached_head_is_refused_and_found(tmp_path):
    add(tmp_path, "Deploys stop on Friday")
    git(tmp_path, "checkout", "--detach")
    refuses(tmp_path, "detached HEAD")
    assert problems(tmp_path) == {"git state"}
    git(tmp_path, "switch", "main")
    add(tmp_path, "Prices are kept in cents")
    assert not problems(tmp_path)


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        (["merge other"], "merge"),
        (["rebase other"], "rebase"),
        (["cherry-pick other"], "cherry-pick"),
        (["merge --squash other"], "unresolved conflict"),
        (["merge other", "commit -am Merged"], "conflict markers"),
    ],
)
def test_a_conflict_is_refused_and_found_and_neither_side_is_given(tmp_path, commands, cause):
    file = tmp_path / "vault" / add(tmp_path, "Deploys stop on Friday")
    text = file.read_text()
    git(tmp_path, "branch", "other")
    for branch, day in (("other", "Monday"), ("main", "Sunday")):
        git(tmp_path, "switch", branch)
        file.write_text(text.replace("Friday", day))
        git(tmp_path, "commit", "-am", day)
    for command in commands:
        git(tmp_path, *command.split())
    refuses(tmp_path, cause)
    assert "conflict" in problems(tmp_path)
    lasting = LastingMemoryCache(str(tmp_path), Config()).lasting("work", str(tmp_path))
    assert not lasting.memories and "vault check" in lasting.warnings[0]


def test_a_damaged_repository_does_not_commit_to_the_one_around_it(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "vault/.git").mkdir(parents=True)
    refuses(tmp_path, "damaged")


@pytest.mark.parametrize("fence", ["", "```"])
def test_a_memory_may_quote_a_conflict(tmp_path, fence):
    add(tmp_path, f"A conflict looks so:\n{fence}\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n{fence}")
    add(tmp_path, "Prices are kept in cents")
    assert not problems(tmp_path)


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system takes no such name")
def test_a_file_whose_name_is_not_utf8_is_found_and_stops_nothing(tmp_path):
    add(tmp_path, "Deploys stop on Friday")
    (tmp_path / "vault/caf\udce9.md").write_text("Coffee is free")
    add(tmp_path, "Prices are kept in cents")
    assert problems(tmp_path) == {"unreadable"}
    assert "caf" not in git(tmp_path, "ls-files")


@pytest.mark.parametrize("in_index", [True, False])
def test_a_secret_that_a_person_saved_in_the_vault_is_never_committed(tmp_path, in_index):
    secret = "ghp_" + "aB3dE6gH9" * 4
    path = add(tmp_path, "Deploys stop on Friday")
    with (tmp_path / "vault" / ("MEMORY.md" if in_index else path)).open("a") as file:
        file.write(f"- Deploy with {secret}\n")
    add(tmp_path, "Prices are kept in cents")
    with writing(str(tmp_path)) as vault:
        vault.amend(path, {"retired": "2026-04-21"}, "Retire it")
    history = git(tmp_path, "log", "-p")
    assert "kept in cents" in history
    assert secret not in history
    assert problems(tmp_path) == {"secret"}


def test_foreign_memories_that_share_a_source_are_each_imported_once(tmp_path):
    (foreign := tmp_path / "foreign").mkdir()
    for number, text in enumerate(["Deploys stop on Friday", "Prices are kept in cents"]):
        (foreign / f"{number}.md").write_text(f"---\ndescription: {text}\nsource: chat\n---\n{text}\n")
        memories, _ = read_foreign(str(foreign), str(tmp_path / "vault"), None, "global", 4e9)
        with writing(str(tmp_path)) as vault:
            assert [is_new for _, is_new in vault.add(memories)] == [False] * number + [True]
