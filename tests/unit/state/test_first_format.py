"""Facts that were stored in the ledger's first format."""

from talk import Talk

from observer.state.records import Data, Fact, Row, stamp


def test_the_first_formats_doubtful_facts_age_out_and_the_users_words_stay_as_history():
    talk = Talk()
    old = [
        Fact("1", "rule", "use the small logo", talk.now, "user", "transcript", tag="soft"),
        Fact("2", "rule", "Never touch the vendor folder.", talk.now, "user", "transcript"),
        Fact("3", "done", "I found the issue.", talk.now, "agent", "transcript", tag="report"),
        Fact("4", "decision", "I'll keep the wait bounded.", talk.now, "agent", "transcript"),
    ]
    talk.journal.record(Row(v=1, timestamp=stamp(talk.now), event="Old.", data=Data(add=old)))
    assert all(fact.text in talk.under("Done", "Standing rules", "Decisions") for fact in old)
    for number in range(6):
        talk.user(f"Add page {number} to the shop").agent("It is there.")
    assert talk.under("Done", "Standing rules", "Decisions") == (
        '- User: "Never touch the vendor folder." (said 2026-12-23)\n'
    )
    assert "use the small logo" in talk.under("Conversation")
