"""Rows of earlier formats are read as today's."""

import msgspec
from talk import Talk

from observer.state.records import Row, stamp
from observer.store.ledger import upgraded


def with_old_facts(version, *facts):
    talk = Talk()
    common = {"at": talk.now, "speaker": "user", "source": "transcript", "turn": 1}
    add = [common | {"id": str(place)} | fact for place, fact in enumerate(facts)]
    row = {"v": version, "timestamp": stamp(talk.now), "event": "Old.", "data": {"add": add, "counters": {"turn": 1}}}
    talk.journal.record(msgspec.json.decode(upgraded(msgspec.json.encode(row)), type=Row))
    return talk


def test_the_users_words_from_the_first_format_stay_as_history_and_its_rules_stand():
    talk = with_old_facts(
        1,
        {"kind": "rule", "text": "use the small logo", "tag": "soft"},
        {"kind": "decision", "text": "Let's keep baskets in cookies"},
        {"kind": "earlier", "text": "Add a basket"},
        {"kind": "asked", "text": "Why is it slow?", "turn": 2},
    )
    assert "Why is it slow?" in talk.under("Current task")
    assert "cookies" in talk.under("Decisions")
    for number in range(6):
        talk.user(f"Add page {number} to the shop").agent("It is there.")
    assert "small logo" in talk.under("Standing rules")
    assert talk.under("Decisions") == ""
    assert all(words in talk.under("Conversation") for words in ("cookies", "Add a basket"))


def test_the_second_formats_follow_up_job_and_check_are_shown():
    talk = with_old_facts(
        2,
        {"kind": "task", "text": "Add a basket", "tag": "request"},
        {"kind": "step", "text": "make it blue", "tag": "step"},
        {"kind": "job", "text": "npm run dev", "tag": "b7", "speaker": "observer"},
        {"kind": "check", "text": "pytest", "tag": "failed", "detail": "KeyError", "speaker": "observer"},
    )
    assert talk.under("Current task") == '- User: "make it blue"\n'
    assert "job b7" in talk.under("Context")
    assert '`pytest` ran once; last: failed: "KeyError"' in talk.under("Context")
