import pytest

from observer.base.errors import BadUsage
from observer.config.load import load_config
from observer.redaction.masking import ScreenRedactor, redact, show_masks, use_patterns


@pytest.fixture
def load(tmp_path):
    def written(text):
        (tmp_path / "config.yaml").write_text(text)
        return load_config(tmp_path / "config.yaml")

    yield written
    use_patterns(())


def test_added_patterns_hold_for_text_and_screens_until_the_config_drops_them(load):
    row = "use acme-12345 at door 9876"
    assert ScreenRedactor().redact_rows([row], 80) == [row]
    load(r"secrets: ['acme-\d+', 'door (?P<secret>\d+)']")
    assert redact(row) == show_masks(ScreenRedactor().redact_rows([row], 80)[0]) == "use [redacted] at door [redacted]"
    with pytest.raises(BadUsage, match=r"secrets\[0\]: this pattern matches empty text"):
        load("secrets: ['a*']")
    assert redact(row) != row
    load("")
    assert redact(row) == row


@pytest.mark.parametrize("text", ["targets: &a [*a]", "agents: &a {web: *a}", "&a {<<: *a}"])
def test_an_alias_that_holds_itself_is_refused(load, text):
    with pytest.raises(BadUsage, match=r"config.yaml:1: an alias refers to"):
        load(text)


@pytest.mark.parametrize("form", ["[{}]", "{{<<: [{}]}}"])
def test_an_alias_bomb_is_refused(load, form):
    levels = [f"a{n}: &a{n} " + form.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    with pytest.raises(BadUsage, match="once aliases are expanded"):
        load("\n".join(["a0: &a0 {x: 1}", *levels]))


def test_an_ordinary_alias_works(load):
    assert load("agents: {web: &same {resume: true}, api: *same}").agent("api").resume
