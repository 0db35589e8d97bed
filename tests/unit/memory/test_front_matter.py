"""Reading and writing a memory's file."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from observer.memory.vault import front_matter
from observer.memory.vault.reading import VaultReader

CLEAN = "---\nname: deploys\ndescription: Deploys run on Friday\ntype: project\n---\nOnly then.\n"


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), "Deploys run on Friday"),
        (CLEAN.replace("description", "Description").replace("project", "Project"), "Deploys run on Friday"),
        (CLEAN.replace("Deploys run", "Note: #1 deploys run"), "Note: #1 deploys run on Friday"),
        (CLEAN.replace("Deploys run on", ">-\n  Deploys: run\n  on"), "Deploys: run on Friday"),
        (CLEAN.replace("Deploys run on Friday", "'It''s Friday'"), "It's Friday"),
        ("# Deploys\n\nDeploys run on Friday\n", "Deploys run on Friday"),
    ],
)
def test_a_file_is_read_as_people_save_it(tmp_path, text, description):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/deploys.md").write_bytes(text.encode())
    (memory,) = VaultReader(str(tmp_path)).read().current()
    assert (memory.name, memory.type, memory.description) == ("deploys", "project", description)


@given(st.text(st.characters(categories=("L", "N", "P", "S", "Zs")) | st.sampled_from(":#'\"- "), min_size=1))
def test_front_matter_is_valid_yaml_and_reads_back(value):
    text = front_matter.join({"description": value}, "Body")
    assert front_matter.split(text) == ({"description": value}, "Body")
    assert yaml.safe_load(text.split("---\n")[1]) == {"description": value}
