"""A program is its profile and its folder, and no other code knows its name."""

import ast
import re
from pathlib import Path

from observer.base.lineage import process_patterns
from observer.programs.registry import programs, readers

ROOT = Path(__file__).parents[3]


def test_each_folder_has_a_profile():
    assert set(programs()) <= set(process_patterns())


def test_readers_that_look_only_at_a_files_start_are_asked_first():
    ordered = ["goose", "opencode", "gemini", "codex", "claude", "aider"]
    assert [name for name in readers() if name in ordered] == ordered


def test_no_code_outside_a_programs_folder_names_a_program():
    name = re.compile(rf"(?i)(?<![a-z])(?:{'|'.join(programs())})(?![a-z])")
    found = []
    for path in [*ROOT.glob("observer/**/*.py"), *ROOT.glob("triggers/**/*.py")]:
        if path.parent.parent != ROOT / "observer/programs":
            code = ast.unparse(ast.parse(path.read_text()))  # without comments
            found += [f"{path}: {line}" for line in code.splitlines() if name.search(line)]
    assert found == []


def test_the_page_on_adding_a_program_shows_the_tested_package():
    page = (ROOT / "docs/adding-a-program.md").read_text()
    for file in ("pyproject.toml", "tmbridge_robot/robot.yaml", "tmbridge_robot/__init__.py"):
        assert (ROOT / "fixtures/plugin" / file).read_text() in page
