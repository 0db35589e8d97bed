"""The Nth write, fsync or rename fails in the files that people also edit. A retry leaves nothing lost or doubled."""

import itertools
import re
import subprocess

import pytest
from failing_disk import CALLS, SOAK, fails_at
from memories import add

from observer.delivery.settings import changes
from observer.memory.lasting import read_charter, write_charter
from observer.programs.registry import connector_for
from observer.store.user_file import keep_block

pytestmark = pytest.mark.parametrize("call", CALLS if SOAK else ["write"])
SETTINGS = '{"theme": "dark"} // mine\n'


@pytest.fixture
def after_each_failure(tmp_path, monkeypatch, call):
    """Yields one folder for each N, in which the action has failed at its Nth call and then been run again."""

    def folders(action, prepare=lambda folder: None):
        for nth in itertools.count(1):
            (folder := tmp_path / str(nth)).mkdir()
            monkeypatch.setenv("HOME", str(folder))
            monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
            prepare(folder)
            if not fails_at(nth, call, monkeypatch, lambda folder=folder: action(folder)):
                break
            action(folder)
            yield folder
        assert nth > 1

    return folders


def test_a_first_memory_is_committed_once_in_a_vault_that_can_be_merged(after_each_failure):
    for home in after_each_failure(lambda home: add(home, "Deploys run on Friday")):
        vault = home / "vault"

        def git(*arguments, vault=vault):
            return subprocess.check_output(["git", *arguments], cwd=vault, text=True)

        (path,) = re.findall(r"\]\((.*?)\)", git("show", "HEAD:MEMORY.md"))
        assert git("ls-files").split() == [".gitattributes", ".vault-version", "MEMORY.md", path]
        assert "Deploys run on Friday" in git("show", f"HEAD:{path}")
        assert git("show", "HEAD:.gitattributes") == "MEMORY.md merge=union\n"
        assert git("status", "--porcelain") == ""


def test_settings_can_still_be_given_back_byte_for_byte(after_each_failure):
    def prepare(home):
        (home / ".claude").mkdir()
        (home / ".claude/settings.json").write_text(SETTINGS)

    def run(plan):
        changes.apply(plan(connector_for("claude")))

    for home in after_each_failure(lambda home: run(changes.to_connect), prepare):
        assert (home / ".claude/settings.json").read_text().count('"SessionStart"') == 1
        run(changes.to_disconnect)
        assert {path.name: path.read_text() for path in (home / ".claude").iterdir()} == {"settings.json": SETTINGS}


def test_a_marked_block_is_restored_once_and_the_edit_is_kept_aside(after_each_failure):
    def keep(folder):
        keep_block(str(folder / "notes.md"), "Ours", ["Ours"], str(folder / "aside.md"))

    def prepare(folder):
        (notes := folder / "notes.md").write_text("Mine\n")
        keep(folder)
        notes.write_text(notes.read_text().replace("Ours", "Edited"))

    for folder in after_each_failure(keep, prepare):
        assert re.findall("Ours|Edited|Mine", (folder / "notes.md").read_text()) == ["Ours", "Mine"]
        assert "Edited" in (folder / "aside.md").read_text()


def test_a_charter_keeps_its_previous_text(after_each_failure):
    def write(text):
        return lambda home: write_charter(str(home), str(home), text)

    for home in after_each_failure(write("Sell hay"), write("Sell oats")):
        assert read_charter(str(home), str(home)) == "Sell hay"
        (previous,) = home.glob("charters/*.previous")
        assert "Sell oats" in previous.read_text()
