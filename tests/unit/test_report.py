"""`tmbridge report` over ledgers on disk, with no daemon."""

import re
import time

import msgspec
import pytest
from rich.cells import cell_len
from talk import Talk

from observer.base.names import save_card
from observer.base.paths import agent_folder
from observer.extraction import observations
from observer.operations.report import period_of
from observer.state.records import Act, AgentState, Data, Delivery, Row, stamp
from observer.state.rows import act_row, delivery_row, episode_row, facts_row
from observer.state.tags import UNCOMMITTED
from observer.store.ledger import Ledger, Place
from triggers.episodes import Change, Episode

pytestmark = pytest.mark.usefixtures("in_process")
HOUR = 3600
TASK = "Add a CSV export to the orders page."


def begun(hours_ago=6):
    return Talk(now=time.time() - hours_ago * HOUR).user(TASK)


def save(world, talk, name="shop"):
    folder = agent_folder(str(world.home), name)
    Ledger(folder).append(talk.journal.take_unsaved(), Place())
    save_card(folder, name)


def account(world, talk, *options):
    save(world, talk)
    return world.json("report", *options)["agents"][0]


def commit(talk, subject, flags=""):
    sha = f"{int(talk.now) % 16**7:07x}"
    return talk.tool(f'git commit {flags}-m "{subject}"', f"[main {sha}] {subject}")


def stop(talk, kind, lasting=None, **fields):
    episode = Episode(kind, talk.now, "test", **fields)
    talk.journal.record(episode_row(Change(episode, opened=True)))
    if lasting:
        talk.now += lasting
        talk.journal.record(episode_row(Change(msgspec.structs.replace(episode, until=talk.now))))


def subjects(agent):
    return [each["subject"] for each in agent["period"]["commits"]]


def test_who_needs_you_comes_first_with_the_whole_question(world):
    save(world, commit(begun(), "Export orders").agent("The export is done."), "aaa")
    question = "Should the cache of all the exported orders of the last ninety days go into Redis or Postgres?"
    save(world, begun().agent(f"The export works.\n\n{question}"), "zzz")
    world.env["COLUMNS"] = "70"
    text = " ".join(world.run("report").split())
    assert "2 agents · 1 needs you · 1 commit" in text
    assert f'Needs you zzz answer: "{question}" zzz:' in text
    assert f"asked {TASK} done 1 commit: Export orders" in text


def test_commits_that_the_capsule_has_no_room_for_still_count(world):
    talk = begun()
    for number in range(60):
        commit(talk, f"Step {number}")
    assert subjects(account(world, talk)) == [f"Step {number}" for number in range(60)]


def test_what_was_undone_does_not_count(world):
    talk = commit(commit(begun(), "Keep"), "Tpyo")
    commit(commit(talk, "Typo", "--amend "), "Mistake").tool("git reset --hard HEAD~1")
    talk.todos(header="done", footer="done").todos(header="done", footer="open")
    before = talk.now + 0.5
    talk.user("Delete the whole billing module.").observe(observations.Rewound, before)
    agent = account(world, talk)
    assert subjects(agent) == ["Keep", "Typo"]
    assert [each["text"] for each in agent["period"]["finished"]] == ["header"]
    assert [each["text"] for each in agent["period"]["asked"]] == [TASK]


def test_only_the_period_counts_but_an_older_task_is_shown(world):
    talk = commit(begun(10), "Before")
    stop(talk, "rate_limit", lasting=3 * HOUR)
    stop(talk, "api_error", lasting=300)
    agent = account(world, commit(talk, "After"))
    assert (subjects(agent), agent["task"], agent["period"]["asked"]) == (["After"], TASK, [])
    assert agent["period"]["lost_to_limits"] == pytest.approx(HOUR, abs=120)
    assert agent["period"]["lost_to_errors"] == 300
    assert world.json("report", "--since", "1d")["agents"][0]["period"]["lost_to_limits"] == 3 * HOUR
    assert "no agent was at work" in world.run("report", "--since", "1h")


def test_an_open_limit_counts_only_while_it_was_watched(world):
    talk = begun()
    stop(talk, "rate_limit", text="Weekly limit reached")
    talk.journal.record(Row(timestamp=stamp(talk.now + 600), event_code="HEARTBEAT", event="Still watching."))
    agent = account(world, talk)
    assert (agent["period"]["lost_to_limits"], agent["stop"]["text"]) == (600, "Weekly limit reached")
    assert "at a limit since" in world.run("report")


def test_a_failed_act_is_not_told_as_done(world):
    talk = begun()
    talk.journal.record(act_row(Act("resume", talk.now, "the pane is gone")))
    talk.journal.record(act_row(Act("resume", talk.now + 1)))
    talk.journal.record(delivery_row(Delivery(talk.now + 2, "hook", 900)))
    talk.journal.record(act_row(Act("reboot", talk.now + 3), into="codex"))
    save(world, talk)
    assert re.search(r"tmbridge: reboot as codex at \d\d:\d\d, 1 failed resume, 1 resume\n", world.run("report"))


def test_a_stall_a_loop_and_an_early_stop_are_told_after_they_have_ended(world):
    talk = begun(10)
    stop(talk, "looping", lasting=3 * 60, text="`ls`: 12 times")
    talk.now += 4 * HOUR
    stop(talk, "stalled", lasting=1200, text="`make Initech` has given no sign of life for 15m")
    stop(talk, "looping", lasting=600, text="`pytest`: 12 times, with the same failure")
    talk.journal.record(act_row(Act("nudge", talk.now)))
    assert [each["kind"] for each in account(world, talk)["period"]["stuck"]] == ["stalled", "looping"]
    text = re.sub(r"\d\d:\d\d", "T", world.run("report"))
    assert "stuck  stalled at T for 20m: `make Initech` has given no sign of life\n" in text
    assert "stuck  looping at T for 10m: `pytest`: 12 times" in text
    assert "1 nudge after an early stop" in text
    assert "make Initech" in world.run("log", "shop")
    world.run("forget", "shop", "Initech", "--yes")
    assert "Initech" not in world.run("report", "--json") + world.run("log", "shop")


def test_files_from_before_the_period_are_not_counted(world):
    talk = begun(10).edit("old.py")
    talk.now += 4 * HOUR
    talk.edit("new.py")
    files = [msgspec.structs.replace(fact, tag=UNCOMMITTED) for fact in talk.journal.capsule.of("file")]
    talk.journal.record(facts_row(Data(add=files), talk.now, "git"))
    assert account(world, talk)["uncommitted"] == ["old.py", "new.py"]
    text = world.run("report")
    assert "1 file uncommitted" in text and "edited new.py\n" in text


def test_the_log_is_in_time_order_with_steps_only_on_request(world):
    talk = begun().tool("make lint").edit("export.py").agent("The export is done.")
    talk.journal.record(act_row(Act("resume", talk.now - 2.5)))
    save(world, talk)
    told = [line[35:] for line in world.run("log", "shop").splitlines()]
    assert told[-3:] == [f"User: {TASK}", "Automatic resume.", "Agent: The export is done."]
    assert re.search("Ran: make lint\n.*Edited: export.py", world.run("log", "shop", "--steps"))
    rows = world.run("log", "shop", "--json")
    assert "make lint" in rows and "Automatic resume" in rows.splitlines()[-1]


def test_the_log_names_a_todo_once(world):
    save(world, begun().todos(header="active", footer="open").todos(header="done", footer="active"))
    assert re.findall(r"(?:Todo|Done): \w+", world.run("log", "shop")) == [
        "Todo: header",
        "Todo: footer",
        "Done: header",
    ]


def test_forgotten_text_is_left_out(world):
    talk = commit(commit(begun(), "Bill Initech"), "Add a header")
    talk.user("Write to Initech about the invoice.").agent("Shall I call Initech too?")
    stop(talk, "api_error", text="Initech has no credit")
    save(world, talk)
    assert "Initech" in world.run("report", "--json")
    world.run("forget", "shop", "Initech", "--yes")
    assert "Initech" not in world.run("report", "--json") + world.run("report")
    assert subjects(world.json("report")["agents"][0]) == ["Add a header"]


def test_an_agent_sees_only_the_agents_that_it_may_read(world):
    save(world, begun(), "shop")
    save(world, begun(), "payroll")
    world.env["TMBRIDGE_AGENT"] = "shop"
    report = world.json("report")
    assert [agent["name"] for agent in report["agents"]] == ["shop"]
    assert any("1 agent left out" in warning for warning in report["warnings"])


def test_six_busy_agents_fit_one_screen(world):
    for number in range(6):
        talk = begun().user("Translate the page: " + "注文を書き出す \x1b[2J[red] " * 30)
        for step in range(9):
            commit(talk, f"Translate part {step} of the orders page")
        stop(talk, "rate_limit", lasting=900)
        save(world, talk.agent("Done."), f"agent{number}")
    world.env["COLUMNS"] = "80"
    lines = world.run("report").splitlines()
    assert len(lines) <= 28
    assert max(map(cell_len, lines)) <= 80
    assert "54 commits · 1h30m lost to limits" in lines[0]
    assert "\x1b" not in "".join(lines)


@pytest.mark.parametrize(("since", "cause"), [("yesterday", "neither a span"), ("2999-01-01", "in the future")])
def test_a_bad_period_is_refused(world, since, cause):
    assert cause in world.run("report", "--since", since, code=2)


def test_a_period_longer_than_the_calendar_is_all_time(world):
    assert account(world, begun(), "--since", "99999999999w")["task"] == TASK


def test_a_failed_compaction_is_not_counted():
    ended = [Episode("compaction", at, "rule", until=at + 1, failed=failed) for at, failed in ((10, True), (20, False))]
    assert period_of(AgentState("a"), [episode_row(Change(each)) for each in ended], 0, 100).compactions == 1
