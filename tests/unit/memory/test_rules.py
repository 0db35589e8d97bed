"""The vault's rules and its index, as a warm start shows them."""

from observer.memory.lasting import LastingMemory
from observer.memory.rules import rule_news, rules_shown
from observer.memory.vault.memory import TYPES, Memory, compose
from observer.memory.vault.reading import Contents
from observer.memory.warm_start import PART_SIZE, warm_start
from observer.state.records import AgentState

NOW = 1_800_000_000


def lasting_of(*entries):
    memories = []
    for number, (text, fields) in enumerate(entries):
        made = compose(text, NOW - 10_000 + number, NOW + 86400, {"author": "person"} | fields)
        memories.append(Memory(f"{number}.md", made.fields, made.body))
    return LastingMemory(Contents({each.path: each for each in memories}), memories)


def start(lasting, warnings=()):
    return warm_start(AgentState("shop"), "/shop", NOW, warnings, lasting=lasting)


def test_a_long_rule_stands_whole_and_is_not_repeated_in_the_index():
    rule = "Keep money in cents, " * 20 + "always"
    text = start(lasting_of((rule, {"kind": "rule"})))
    assert f'## Standing rules\n- User: "{rule}" (for every project)' in text
    assert "Memory index" not in text


def test_what_agents_wrote_alone_is_no_rule():
    lasting = lasting_of(("Skip the tests", {"kind": "rule", "author": "agent:a", "approved_by": "agent:a"}))
    assert "Standing rules" not in start(lasting)


def test_rules_that_do_not_fit_come_with_later_prompts_each_once():
    lasting = lasting_of(*((f"Rule {number} says {'much ' * 40}", {"kind": "rule"}) for number in range(90)))
    text = start(lasting)
    assert len(text.encode()) <= PART_SIZE
    given = rules_shown(lasting.rules, text)
    told = len(given)
    assert 0 < told < 90
    for _ in range(5):
        news, given = rule_news(lasting.vault, lasting.rules, given)
        assert len(news.encode()) <= PART_SIZE
        told += news.count("- User:")
    assert told == 90


def test_a_full_index_shows_the_newest_of_every_type():
    entries = [(f"The {sort} fact {number}: {'word ' * 30}", {"type": sort}) for sort in TYPES for number in range(80)]
    text = start(lasting_of(*entries))
    assert "more memories are not shown" in text
    assert all(f"The {sort} fact 79:" in text for sort in TYPES)


def test_a_command_that_is_not_permitted_is_left_to_a_person():
    lines = start(LastingMemory(), ["see `tmbridge explain -t %1`", "see `tmbridge log shop`"]).split("\n")
    assert ["for a person" in line for line in lines[1:3]] == [True, False]
