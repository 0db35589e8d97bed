import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from talk import Talk, sections

from observer.config.schema import Config
from observer.extraction import observations
from observer.handshake.budget import HEADINGS
from observer.memory.warm_start import warm_start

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
            st.sampled_from(["user", "agent", "edit"]),
            st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join),
        ),
        max_size=25,
    ),
    st.sampled_from([(6000, 100, 1500), (4000, 40, 240)]),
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
    assert headings == [heading for heading in HEADINGS if heading in headings]
    assert "-->" not in talk.handshake
    assert "\x1b" not in talk.handshake


def test_a_tight_budget_cuts_old_work_first_gives_rules_a_third_and_says_so():
    talk = Talk()
    for number in range(25):
        talk.user(f"Never touch folder{number}/ or anything that the {'very ' * 20}old vendor{number} ships.")
        talk.user(f"Build the {number}th report page for the finance team").edit(f"report{number}.py")
        talk.tool(f"git commit -m 'Report {number}'")
    assert len(sections(talk.handshake)["Standing rules"]) <= 6000 // 3
    assert "24th report" in talk.under("Current task")
    assert "Report 24" in talk.under("Done")
    assert '"Report 6"' not in talk.handshake
    assert talk.handshake.splitlines()[-1].endswith("turns): see `tmbridge log work`")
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
    assert "\n   > ".join(lines) in talk.under("Conversation")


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
    "rule", ["the tills run Python 3.8, so it has to work there", "收银机只能运行旧版本，所以不要使用新的语法。"]
)
def test_a_rule_said_in_passing_in_turn_1_is_there_in_turn_300_and_gaps_are_counted(rule):
    talk = long_session(300, f"Add a basket page. {rule}")
    conversation = talk.under("Conversation")
    shown = re.findall(r"(?m)^(\d+)\. ", conversation)
    assert rule in conversation
    assert len(shown) + sum(map(int, re.findall(r"(?m)^\((\d+) turns? left out", conversation))) == 300
    assert not re.search(r'(?m)^1?\d?\d\. User: "(?:go on|commit)"', conversation)
    assert [len(talk.journal.capsule.of(kind)) for kind in ("prompt", "reply", "file")] == [70, 40, 30]


def test_a_paste_shrinks_to_its_size_and_gist_and_keeps_a_question_typed_after_it():
    log = "\n".join(f"2026-01-01 10:00:{second:02} INFO step" for second in range(40))
    talk = Talk().user(f"the job died\n{log}\nKeyError: 'year'\n\nany idea why?")
    assert "the job died [pasted: 42 lines: " in talk.under("Current task")
    assert "KeyError: 'year' … any idea why?]" in talk.under("Current task")


def test_words_of_an_unknown_speaker_stand_only_under_stopped_at_and_conversation():
    talk = Talk()
    for text in ("Never delete the orders table.", "The basket page is half written."):
        talk.observe(observations.ScreenShowed, text)
    assert list(sections(talk.handshake)) == ["Stopped at", "Conversation"]
    assert 'Screen: "Never delete the orders table."' in talk.under("Conversation")


def test_a_chinese_warm_start_stays_under_the_byte_limit_with_its_rules_and_its_task():
    talk = Talk(config=Config(cues={"rule_opening": ("不要",)}))
    for number in range(40):
        talk.user(
            f"不要修改第{number}号数据库。"
            if number < 8
            else f"请给第{number}页添加购物车，" + "并且显示每件商品的价格" * 8
        )
        talk.agent(f"第{number}页已经完成。" + "购物车会显示每件商品的价格和数量" * 9)
    text = warm_start(talk.journal.state, "/srv/shop", talk.now)
    assert len(talk.handshake.encode()) > 9800 > len(text.encode()) > 7000
    assert sections(text)["Standing rules"].count("不要修改") == 8
    assert "第39页" in sections(text)["Current task"]


def test_a_warm_start_says_the_task_and_what_is_open_once_and_a_resumed_agent_gets_no_conversation():
    talk = Talk().user("Add a basket with a running total to the front page").todos(Totals="open").agent("It is begun.")
    text = warm_start(talk.journal.state, "/srv/shop", talk.now)
    assert text.count("running total") == text.count("Totals") == 1
    assert "## Conversation" in text
    assert "## Conversation" not in warm_start(talk.journal.state, "/srv/shop", talk.now, resumed=True)
