"""Single lines on which a promise rests: what is cut last, masked, counted once, or refused as ambiguous."""

import base64
import hashlib

import pytest
from talk import Talk, sections

from observer.base.errors import Refused
from observer.handshake.budget import RULES, Budget
from observer.handshake.render import render_handshake
from observer.operations.report import period_of
from observer.operations.rules import ListedRule, _only_match
from observer.redaction.masking import ScreenRedactor
from observer.state.records import AgentState, Fact
from observer.state.rows import episode_row
from triggers.episodes import Change, Episode

START = 1_798_000_000


@pytest.mark.parametrize("source", ["transcript", "note"])
def test_rules_are_cut_last(source):
    talk = Talk().user("Add a CSV export.")
    talk.todos(**{f"Write part {number} of the export": "pending" for number in range(12)})
    for number in range(12):
        talk.edit(f"/srv/shop/{'deep/' * 12}part{number}.py")
    capsule = talk.journal.capsule
    capsule.facts["rule"] = Fact("rule", "rule", f"Never touch {'vendor/' * 12}", talk.now, "user", source)
    for lines in range(7, 13):
        text = render_handshake("work", capsule, talk.now, Budget(lines, 4000, 16000, 240))
        assert "Cut to fit" in text
        assert "Never touch" in sections(text).get(RULES, "")


@pytest.mark.parametrize("gutter", ["", "  ⎿  ", "│ "])
def test_a_private_key_is_masked_on_a_screen(gutter):
    body = [base64.b64encode(hashlib.sha384(bytes([row])).digest()).decode() for row in range(4)]
    body += ["A" * 64, "Zm9vYg=="]  # these look like no secret by themselves
    rows = ["-----BEGIN RSA PRIVATE KEY-----", *body, "-----END RSA PRIVATE KEY-----", "All done"]
    shown = "\n".join(ScreenRedactor().redact_rows([gutter + row for row in rows], 200))
    assert [row for row in body if row[:12] in shown or row[-12:] in shown] == []
    assert shown.endswith("All done")


@pytest.mark.parametrize(
    ("spans", "lost", "begun_within"),
    [
        ([(10, 40), (20, 50)], 40, 2),
        ([(10, 60), (20, 30), (40, 50)], 50, 3),
        ([(-50, -20)], 0, 0),
        ([(-50, 20)], 20, 0),
        ([(90, 150)], 10, 1),
    ],
)
def test_a_report_counts_each_second_of_its_period_once_and_no_other(spans, lost, begun_within):
    rows = [
        episode_row(Change(Episode(kind, START + at, "test", until=START + until)))
        for kind in ("rate_limit", "api_error", "compaction")
        for at, until in spans
    ]
    period = period_of(AgentState("work"), rows, START, START + 100)
    assert (period.lost_to_limits, period.lost_to_errors, period.compactions) == (lost, lost, begun_within)


def test_words_that_several_rules_hold_drop_none():
    texts = {"a1": "Never push", "b2": "Never push on Fridays"}
    rules = [ListedRule(key, text, "standing", "global", "2026-01-01") for key, text in texts.items()]
    with pytest.raises(Refused, match=r"2 rules hold those words.*a1, b2"):
        _only_match(rules, "push")
    assert [_only_match(rules, words).id for words in ("never push", "fridays", "b2")] == ["a1", "b2", "b2"]
