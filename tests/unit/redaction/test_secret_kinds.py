import re
from pathlib import Path

import pytest
import yaml

from observer.redaction.masking import ScreenRedactor, redact, show_masks
from observer.redaction.rules import RULES, VENDOR_PREFIXES
from observer.redaction.search import _found_by

SAMPLES = yaml.safe_load((Path(__file__).parents[3] / "fixtures/secrets.yaml").read_text())
VALUES = {"pw": "Tr0ub4dor!x", "key": "Zq8xV2mN7pL4kR9tW3yB6cD1", "hex": "9c50a33f4be1d0c2" + "a7e65f3b8d19c4e0"}
SECRETS = [(kind, line) for kind, lines in SAMPLES["secret"].items() for line in lines.splitlines()]


def filled(sample):
    """The sample's text, and the secret in it."""
    marked = re.sub(r"\u2039(\w+)\u203a", lambda match: f"«{VALUES[match[1]]}»", sample)
    return re.sub("[«»]", "", marked), re.search("«(.*)»", marked)[1]


def on_screen(text):
    return show_masks("\n".join(ScreenRedactor().redact_rows(text.split("\n"), 120)))


@pytest.mark.parametrize(("kind", "sample"), SECRETS)
def test_no_part_of_a_secret_is_left(kind, sample):
    text, secret = filled(sample)
    around = text.replace(secret, " ")
    parts = [secret[start : start + 3] for start in range(len(secret) - 2)]
    for masked in (redact(text), on_screen(text)):
        assert [part for part in parts if part in masked and part not in around] == [], masked
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.kind)
def test_each_rule_finds_its_own_samples(rule):
    for sample in SAMPLES["secret"][rule.kind].splitlines():
        assert list(_found_by(rule, filled(sample)[0])), sample


@pytest.mark.parametrize("line", SAMPLES["ordinary"].splitlines())
def test_ordinary_text_stays_whole(line):
    assert redact(line) == on_screen(line) == line


def test_each_vendors_prefix_is_known():
    assert {redact(f"see {prefix}{VALUES['hex']}.") for prefix in VENDOR_PREFIXES.split()} == {"see [redacted]."}


@pytest.mark.parametrize(
    "text",
    [
        "| User | Password |\n|---|---|\n| ann | SECRET |\n| bob2 | SECRET |\n\n| a | build42 |",
        "│ Service │ API key │\n├───┼───┤\n│ mail │ SECRET │",
        "- name: DB_PASSWORD\n  value: SECRET\n- name: REGION\n  value: eu-west-1",
        "password: |\n  SECRET\nport: 5432",
        "machine example.com\n  login ann\n  password SECRET",
    ],
)
def test_a_secret_is_known_by_a_name_in_an_earlier_row(text):
    given = text.replace("SECRET", VALUES["pw"])
    assert redact(given) == on_screen(given) == text.replace("SECRET", "[redacted]")


def test_a_netrc_entry_is_read_over_its_lines():
    assert redact("machine a.test\n  login ann\n  password swordfish\n").endswith("password [redacted]\n")


def test_a_long_value_is_masked_to_its_end():
    assert redact(f"token='{'ab1 ' * 500}z' and on") == "token='[redacted]' and on"
