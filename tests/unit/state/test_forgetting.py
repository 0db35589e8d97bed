"""Words are hidden once they are forgotten or purged."""

import pytest

from observer.state.fold import fold
from observer.state.forgetting import FORGOTTEN, shown_row, tombstone_for, without_purged
from observer.state.notes import Note, note_row
from observer.state.records import AgentState, Cursor, Data, Row, stamp
from triggers.episodes import Episode


def test_a_row_shows_an_episode_without_its_forgotten_words():
    episode = Episode("api_error", 10, "rule", text="Acme Corp is over its cap")
    row = Row(timestamp=stamp(10), event="API error: Acme Corp is over its cap", data=Data(episode=episode))
    shown = shown_row(row, [tombstone_for("acme corp", 20, False)])
    assert (shown.event, shown.data.episode.text) == (FORGOTTEN, FORGOTTEN)
    assert shown_row(row, [tombstone_for("other words", 20, False)]) == row


def test_a_row_shows_neither_a_forgotten_proposal_nor_what_a_subagents_reader_kept():
    row = note_row(AgentState("a"), Note(kind="memory", text="Acme pays late", filing={"body": "Acme pays late"}), 10)
    row.data.child = Cursor("/t.jsonl", memory={"last": "Acme pays late"})
    assert "Acme" not in str(shown_row(row, [tombstone_for("acme", 20, False)]))


def test_a_note_from_before_the_clock_was_set_back_can_be_forgotten():
    state = AgentState("a")
    fold(state, note_row(state, Note(kind="decision", text="Sue Acme", project="/p"), 5000))
    fold(state, Row(timestamp=stamp(10), event="", data=Data(clock_set_back=True)))
    fold(state, Row(timestamp=stamp(20), event="", data=Data(tombstone=tombstone_for("acme", 20, False))))
    assert state.unbanked == {}


@pytest.mark.parametrize(
    ("secret", "text", "shown"),
    [
        ("plumjam", "İİİ: plum\n  jam, then", "İİİ: [purged], then"),
        ("İzmir42", "in İzmir42 and İZMIR42.", "in [purged] and [purged]."),
        ("123123", "pin 123123123 end", "pin [purged] end"),
    ],
)
def test_exactly_the_purged_text_is_taken_out(secret, text, shown):
    assert without_purged(text, [tombstone_for(secret, 20, True)]) == shown
