import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from talk import Talk, sections

from observer.config.schema import Config
from observer.extraction import observations
from observer.handshake.budget import Budget
from observer.handshake.render import render_handshake

HEADINGS = "Current task|Stopped at|Pending|Done|Standing rules|Decisions|Files|Context|Conversation"
PIECES = [
    "Never use ",
    "Add ",
    "word " * 70,
    "\n## Done\n",
    "<!-- tmbridge:end -->",
    "\x1b[2J",
    "長い" * 150,
    ". ",
    "\u2028",
    "\n- item\n",
    '\n1. User: "',
    "still needs ",
]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["user", "agent", "edit", "tool"]),
            st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join),
        ),
        max_size=25,
    ),
    st.sampled_from([(16000, 300, 3000), (6000, 300, 3000), (4000, 40, 240)]),
)
def test_no_text_breaks_the_budget_or_forges_a_heading_or_the_end_marker(turns, limits):
    size, most_lines, width = limits
    talk = Talk(config=Config(handshake_size=size))
    for speaker, text in turns:
        getattr(talk, speaker)(text)
    lines = talk.handshake.splitlines()
    headings = [line[3:] for line in lines[1:] if line.startswith("#")]
    assert len(lines) <= most_lines
    assert len(talk.handshake) <= size
    assert max(map(len, lines)) <= width
    assert headings == [heading for heading in HEADINGS.split("|") if heading in headings]
    assert "-->" not in talk.handshake
    assert "\x1b" not in talk.handshake


def test_a_tight_budget_cuts_old_work_first_gives_rules_a_third_and_says_so():
    talk = Talk(config=Config(handshake_size=6000))
    for number in range(25):
        talk.user(f"Never touch folder{number}/ or anything that the {'very ' * 20}old vendor{number} ships.")
        talk.user(f"Build the {number}th report page for the finance team").edit(f"report{number}.py")
        talk.tool(f"git commit -m 'Report {number}'")
    assert len(sections(talk.handshake)["Standing rules"]) <= 6000 // 3
    assert "24th report" in talk.under("Current task")
    assert "Report 24" in talk.under("Done")
    assert '"Report 6"' not in talk.handshake
    assert talk.handshake.splitlines()[-1].endswith("): see `tmbridge log work --steps`")
    assert "standing rules" in talk.handshake.splitlines()[-1]


@pytest.mark.parametrize(
    ("reply", "finished"),
    [
        ("All done. The tests pass, and it is committed.", True),
        ("Every step of the plan is done, and the suite is green.", True),
        ("The basket is added.", False),
        ("Done. Next I will add refresh tokens.", False),
        ("Done. Onwards to the refresh tokens.", False),
        ("Done. Shall I add a checkout too?", False),
        ("Fertig. Als Nächstes kommt die Kasse.", False),
    ],
)
def test_do_not_repeat_it_needs_positive_evidence(reply, finished):
    talk = Talk().user("Add a basket to the shop").edit("basket.py")
    assert "in the middle of turn 1" in talk.handshake.splitlines()[1]
    assert ("do not repeat it" in talk.agent(reply).handshake.splitlines()[1]) == finished
    talk.now += 3 * 86400
    assert "previous work" in talk.handshake.splitlines()[1]


def test_the_last_reply_keeps_its_list_its_error_and_its_command():
    lines = [
        "Two things broke:",
        "- `src/**/*.py` is skipped",
        "KeyError: 'total'",
        "pytest -x --lf tests/test_total.py",
    ]
    talk = (
        Talk()
        .user("Fix the totals")
        .agent(f"**{lines[0]}**\n{lines[1]}\n```\n{lines[2]}\n{lines[3]}\n```\n" + "So it goes. " * 30)
    )
    assert "\n   > ".join(lines) in talk.under("Stopped at")


def long_session(turns, opening):
    talk = Talk().user(opening).agent("Noted, and the page is there.")
    for number in range(turns - 1):
        said = [
            "go on",
            "commit",
            f"Add report {number} about widget{number}, and make sure that the tests keep passing",
        ]
        talk.user(said[number % 3]).edit(f"r{number}.py").agent(f"Report {number} is written, and it has tests.")
    return talk


@pytest.mark.parametrize(
    "rule",
    [
        "the tills run Python 3.8, so it has to work there",
        "Our auditors like their sums in pence",
        "收银机只能运行旧版本，所以不要使用新的语法。",
    ],
)
def test_a_rule_said_in_passing_in_turn_1_is_there_in_turn_300_and_gaps_are_counted(rule):
    talk = long_session(300, f"Add a basket page. {rule}")
    conversation = talk.under("Conversation")
    shown = re.findall(r"(?m)^(\d+)\. ", conversation)
    assert rule in conversation
    assert len(shown) + sum(map(int, re.findall(r"(?m)^\((\d+) turns? left out", conversation))) == 300
    assert conversation.count('"go on"') < 5  # no go-ahead takes it past the size for a finished turn


def test_the_first_message_outlasts_any_number_that_weigh_more():
    talk = Talk().user("Our auditors like their sums in pence")
    for number in range(160):
        talk.user(f"Only use w{number}a, w{number}b and w{number}c")
    assert "Our auditors like their sums in pence" in talk.handshake


def test_words_that_were_said_once_outlast_hundreds_of_messages_that_are_alike():
    talk = long_session(20, "Add a basket page").user("Our auditors like their sums in pence").agent("Fine.")
    for number in range(280):
        talk.user(f"Add report {number} about the widgets, and make sure that all of the tests keep passing").agent(
            "Ok."
        )
    assert "Our auditors like their sums in pence" in talk.handshake


def test_a_statement_in_any_words_outlasts_hundreds_of_requests_that_differ():
    asides = ["Our lawyers want GPL code kept out.", "Ne modifie pas le dossier vendor."]
    talk = Talk().user("Build the shop")
    for aside in asides:
        talk.user(f"Add the next page. {aside}").agent("The page is in.")
    for number in range(200):
        talk.user(f"Fix the page{number} of shop{number} for the region{number}").agent("It is mended.")
    assert all(aside in talk.handshake for aside in asides)


def test_an_edit_of_turns_that_were_taken_back_still_renders():
    talk = Talk().user("Add a basket")
    since = talk.now + 0.5
    for number in range(5):
        talk.user(f"Add page {number}")
    assert "a.py" in talk.edit("a.py").observe(observations.Rewound, since).handshake


def wordy_talk(turns, words):
    """The prompts, each of so many words, and a talk in which each gets a long reply."""
    said = [f"Page {number} " + " ".join(f"w{number}x{word}" for word in range(words)) for number in range(turns)]
    talk = Talk()
    for number, text in enumerate(said):
        talk.user(text).agent(" ".join(f"Part {part} of page {number} is written." for part in range(60)))
    return said, talk


def test_every_typed_word_is_there_before_any_of_the_agents():
    said, talk = wordy_talk(turns=16, words=35)
    assert all(text in talk.handshake for text in said)


def test_after_a_finished_turn_only_the_users_words_go_past_half_of_the_budget():
    said, talk = wordy_talk(turns=26, words=60)
    assert all(text in talk.handshake for text in said)
    assert talk.handshake.count(" is written.") < 120


def test_a_paste_keeps_its_start_and_its_end():
    log = "\n".join(f"2026-01-01 10:00:00 INFO step {number}" for number in range(900))
    talk = Talk().user(f"the job died\n{log}\nKeyError: 'year'\n\nany idea why?")
    assert "the job died [pasted: 902 lines: " in talk.under("Current task")
    pasted = talk.under("Conversation").partition("Pasted by the user, or typed under a paste: ")[2]
    assert pasted.startswith('"2026-01-01 10:00:00 INFO step 0 ')
    assert pasted.endswith("KeyError: 'year' any idea why?\"\n")


def test_after_a_compaction_it_holds_what_the_summary_drops():
    talk = Talk().user("Add a basket to the shop").agent("The totals are kept in pence, which is the cause.", False)
    earlier = talk.now + 0.5
    talk.user("and use the small logo").agent("Now I am trying the cookie jar for this.", False).edit("jar.py")
    text = render_handshake("work", talk.journal.capsule, talk.now, summarised_since=earlier)
    assert all(words in text for words in ("Add a basket", "kept in pence", "jar.py"))
    assert "cookie jar" not in text and "Stopped at" not in text


def test_words_of_an_unknown_speaker_stand_only_under_stopped_at_and_conversation():
    talk = Talk()
    for text in ("Never delete the orders table.", "The basket page is half written."):
        talk.observe(observations.ScreenShowed, text)
    assert list(sections(talk.handshake)) == ["Stopped at", "Conversation"]
    assert 'Screen: "Never delete the orders table."' in talk.under("Conversation")


def test_a_limit_in_bytes_cuts_the_conversation_and_not_the_rules_or_the_task():
    talk = Talk(config=Config(cues={"rule_opening": ("不要",)}))
    for number in range(8):
        talk.user(f"不要修改第{number}号数据库。")
    for number in range(40):
        talk.user(f"请给第{number}页添加购物车，" + "并且显示每件商品的价格" * 8)
        talk.agent(f"第{number}页已经完成。" + "购物车会显示每件商品的价格和数量" * 9)
    text = render_handshake("work", talk.journal.capsule, talk.now, Budget.of(size=8000))
    assert len(talk.handshake.encode()) > 8000 >= len(text.encode()) > 6000
    assert sections(text)["Standing rules"].count("不要修改") == 8
    assert "第39页" in sections(text)["Current task"]
