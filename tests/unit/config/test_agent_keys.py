"""Names and globs under `agents:`, and the lines that `setup` adds there."""

import pytest

from observer.base.errors import BadUsage, Refused
from observer.config.load import load_config
from observer.config.matching import unmatched_warnings
from observer.config.template import add_to_config, autopilot_lines


def loaded(tmp_path, text):
    (path := tmp_path / "config.yaml").write_text(text)
    return load_config(path)


def test_a_narrower_key_overrides_a_wider_one_setting_by_setting(tmp_path):
    config = loaded(
        tmp_path,
        """agents:
          web-eu: {resume: false, fallback: null}
          'web-*': {backoff: 5}
          '*': {resume: true, fallback: codex, backoff: 9}
          7: {backoff: 1}
        """,
    )
    settings = {name: config.agent(name) for name in ("shop", "web-us", "web-eu", "7")}
    assert {name: (each.resume, each.fallback, each.backoff) for name, each in settings.items()} == {
        "shop": (True, "codex", 9),
        "web-us": (True, "codex", 5),
        "web-eu": (False, None, 5),
        "7": (True, "codex", 1),
    }


def test_an_agent_that_no_key_matches_is_not_opted_in(tmp_path):
    assert not loaded(tmp_path, "agents: {'web-*': {resume: true}}").agent("shop").resume


@pytest.mark.parametrize(
    ("entry", "fault"),
    [("target: shop", "one agent"), ("handshake: a.md", "one agent"), ("fallback: codx", "no profile `codx`")],
)
def test_a_setting_that_cannot_work_is_refused_with_its_line(tmp_path, entry, fault):
    with pytest.raises(BadUsage, match=f":3: .*{fault}"):
        loaded(tmp_path, f"agents:\n  '*':\n    {entry}\n")


def test_only_a_key_that_matches_no_agent_is_warned_of():
    typo, glob = map(str, unmatched_warnings(["*", "shop", "s*", "shpo", "web-*"], ["shop"]))
    assert "`shpo`" in typo and "did you mean `shop`" in typo
    assert "`web-*`" in glob


@pytest.mark.parametrize("before", ["", "# mine\ninterval: 3"])
def test_the_offer_is_added_and_the_rest_stays(tmp_path, before):
    (path := tmp_path / "config.yaml").write_text(before)
    add_to_config(path, autopilot_lines("codex"))
    assert path.read_text().startswith(before)
    assert load_config(path).agent("any").fallback == "codex"


@pytest.mark.parametrize("before", ["agents:\n  shop: {backoff: 3}\n", "agents:\n", "{interval: 3}"])
def test_a_config_that_the_offer_would_spoil_is_left_alone(tmp_path, before):
    (path := tmp_path / "config.yaml").write_text(before)
    with pytest.raises(Refused, match="merge these lines"):
        add_to_config(path, autopilot_lines(None))
    assert path.read_text() == before
