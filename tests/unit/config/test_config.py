import re
from pathlib import Path

import pytest

from observer.base.errors import BadUsage
from observer.config.load import load_config
from observer.config.matching import matches_target
from observer.config.schema import Config
from observer.config.template import template


def load(tmp_path, content):
    path = tmp_path / "config.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tmux: tmux\nintervall: 3\n", r":2: intervall: unknown key; did you mean `interval`"),
        ("interval: 0.01\n", r":1: interval: .*0\.1"),
        ("targets: work\n", r"targets: .*write \[work\]"),
        ("targets: ['a:b.c']\n", r"targets\[0\]: .*not a target"),
        ("profile: clod\n", r"no profile `clod`.*claude"),
        ("name: x\n", r"name: .*one agent"),
        ("agents:\n  a: {}\n  b:\n    tagret: x\n", r":4: agents.b.tagret: .*`target`"),
        (
            "patterns:\n  claude:\n    - id: a\n      kind: ceiling\n      match: '('\n",
            r":5: .*match: not a valid regular",
        ),
        ("patterns:\n  claude:\n    - {id: a, kind: limit, match: x}\n", r":3: .*rate_limit"),
        ("profiles:\n  - name: mine\n    layout: {input: '^>'}\n", r":3: .*needs a group"),
        ("interval: 1\ninterval: 2\n", r":2: .*twice"),
        ("agents:\n  a: {resume: false}\n  a: {nudge: true}\n", r":3: a: .*twice"),
        ("a: [\n", r"not valid YAML"),
        ("version: 2\n", r"not known to this release"),
        ("- a\n", r"key: value"),
    ],
)
def test_a_fault_names_its_file_its_place_and_its_mend(tmp_path, text, message):
    with pytest.raises(BadUsage, match=message) as raised:
        load(tmp_path, text)
    assert "config.yaml:" in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_editors_save_it_reads_like_a_clean_one(tmp_path, encoding):
    saved = "interval: '3'\r\ntargets: [café, 0]\r\nignore:\r\n".encode(encoding)
    assert load(tmp_path, saved) == Config(interval=3, targets=("café", "0"))


def test_the_template_is_the_defaults_commented_or_not(tmp_path):
    assert load(tmp_path, template()) == Config()
    uncommented = load(tmp_path, re.sub(r"(?m)^# ", "", template()))
    assert (uncommented.interval, list(uncommented.agents)) == (2, ["NAME"])


@pytest.mark.usefixtures("in_process")
def test_a_bad_flag_or_config_exits_2_before_anything_is_stored(world):
    assert "--interval" in world.run("watch", "--interval", "0", code=2)
    assert "one agent" in world.run("watch", "-t", "a*", "--name", "x", code=2)
    world.run("config", "init")
    assert "already exists" in world.run("config", "init", code=1)
    assert "valid" in world.run("config", "check")
    world.configure("intervall: 1")
    assert "config.yaml:1" in world.run("config", "show", code=2)
    assert not world.home.exists()


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("sisters2", True),
        ("sisters", False),
        ("sis*", True),
        ("%3", True),
        ("%30", False),
        ("=sisters2:", True),
        ("sisters2:1.0", True),
        ("sisters2:code", True),
        ("sisters2:1.1", False),
    ],
)
def test_a_target_is_exact_unless_it_is_a_glob(target, expected):
    assert matches_target(target, "%3", "sisters2", ("1", "code"), "0") is expected


def test_the_reference_names_every_key():
    reference = (Path(__file__).parents[3] / "docs/config.md").read_text()
    keys = re.findall(r"(?m)^# +([a-z_]+):", template())
    assert len(keys) > 30
    assert [key for key in keys if not re.search(rf"[`.]{key}[`.]", reference)] == []


def test_a_name_that_yaml_would_take_for_a_number_stays_as_written(tmp_path):
    config = load(tmp_path, "targets: [1:0, 2024_01, 1:0.0]\nagents:\n  007: &on {resume: yes}\n  no: {<<: *on}\n")
    assert config.targets == ("1:0", "2024_01", "1:0.0")
    assert (config.agent("007").resume, config.agent("no").resume) == (True, True)
