"""Loops and stalls are found, and work that only resembles them is not."""

import os
import subprocess
import sys
from dataclasses import replace
from itertools import count

import pytest
from samples import FIXTURES, load

from observer.agents.pipeline import Pipeline
from observer.agents.stuck import LoopFinder
from observer.config.cues import Cues
from observer.config.schema import Config
from observer.extraction.classifier import Classifier
from observer.extraction.observations import (
    AgentSaid,
    Edited,
    FileRead,
    Prompted,
    ToolRan,
    ToolStarted,
    ToolUsed,
    UserSaid,
)
from observer.handshake.situation import second_line
from observer.operations.needs import needs_of
from observer.sources.processes import work_of_children
from observer.sources.transcripts.reader import Happened
from observer.state.records import AgentState, Seat
from observer.store.journal import Journal
from triggers.profile import built_in
from triggers.view import Screen

START = 1_800_000_000.0
FAILS = "FAILED tests/test_cart.py::test_total\n1 failed in {:.2f}s"


class Run:
    def __init__(self, program="claude"):
        self.pipeline = Pipeline(Journal(AgentState("a")), built_in(program), Config(), Classifier(Cues({})))
        self.pipeline.sit(Seat(program, "/p", "run"), START, running=True)
        self.state, self.now = self.pipeline.journal.state, START
        self.take((UserSaid, "Mend the cart's total"))

    def take(self, *steps):
        for kind, *fields in steps:
            self.now += 1
            self.pipeline.take([kind(self.now, *fields)], self.now)
        return self

    def wait(self, minutes, spinner=lambda second: "↓ 50 tokens", has_life=bool, step=10):
        for second in range(0, minutes * 60, step):
            self.now += step
            rows = ["❯ Mend the cart's total", "", f"✻ Working… ({second}s · {spinner(second)})", ""]
            self.pipeline.see(Screen([*rows, "─" * 80, "❯ ", "─" * 80, "  esc to interrupt"], 80), self.now)
            self.pipeline.check_stall(self.now, self.pipeline.look.view.busy, has_life)
        return self

    @property
    def opened(self):
        return [row.episode for row in self.pipeline.journal.unsaved if row.episode in ("stalled", "looping")]


def rounds(times, *steps):
    numbers = count()
    return [
        tuple(each.format(next(numbers)) if isinstance(each, str) else each for each in step) for step in steps * times
    ]


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        (rounds(40, (ToolRan, "pytest", FAILS, True)), "`pytest`: 12 times, with the same failure"),
        (
            rounds(40, (Edited, "cart.py"), (AgentSaid, "Try {}."), (ToolRan, "pytest | head", FAILS)),
            "an edit of cart.py",
        ),
        (rounds(40, (ToolRan, "grep fee a", "x"), (ToolRan, "grep fee b", "y")), "`grep fee a`, `grep fee b`"),
        (rounds(40, (AgentSaid, "I cannot go on.", True), (Prompted, "hook")), "the same reply"),
        (rounds(40, (ToolRan, "ls inbox", ""), (AgentSaid, "Look {}.", True), (Prompted, "hook")), "`ls inbox`"),
        (rounds(40, (ToolRan, "pytest tests/test_status.py 2>&1 | tail -20", FAILS)), "test_status.py"),
        (rounds(40, (ToolRan, "pytest", "cart.py:{0}: in /tmp/pytest-{0}/a\n1 failed")), "`pytest`"),
        (rounds(40, (ToolUsed, "Grep", "fee src"), (FileRead, "fee.py")), "`Grep fee src`, `Read fee.py`"),
        (
            rounds(
                40,
                (FileRead, "part{}.py"),
                (ToolRan, "grep -n total{} cart.py", ""),
                (Edited, "cart.py"),
                (ToolRan, "sleep 1; pytest", FAILS),
            ),
            "an edit of cart.py, `sleep 1; pytest`: 20 times",
        ),
        (rounds(40, (FileRead, "big.json", 7)), "`Read big.json`: 12 times"),
        (rounds(5, (Happened, "compaction"), (FileRead, "big.json")), "3 compactions"),
    ],
)
def test_a_loop_is_reported_once_with_what_goes_round(steps, named):
    run = Run().take(*steps)
    assert run.opened == ["looping"] and named in run.state.episodes["looping"].text
    assert needs_of(run.state, "busy", run.now) == ["redirect"]
    assert "looping" not in run.take((UserSaid, "Stop, and read the log")).state.episodes


@pytest.mark.parametrize(
    "steps",
    [
        rounds(40, (ToolRan, "sleep 30", ""), (ToolRan, "./ci result", "none")),
        rounds(40, (ToolRan, "./ci result", "build: pending")),
        rounds(40, (ToolRan, "pytest", "FAILED test_{}", True)),
        rounds(40, (Edited, "cart.py"), (ToolRan, "make", "built", False)),
        rounds(15, (Edited, "cart.py"), (ToolRan, "pytest", FAILS, True)),
        rounds(40, (FileRead, "big.json")),
        rounds(40, (ToolUsed, "press_key", "Down")),
        rounds(40, (ToolRan, "cd ci && ./check-status.sh 7", "none")),
        rounds(40, (ToolRan, "docker compose logs web | grep Ready", "", True)),
        rounds(40, (ToolRan, "cat progress", "{}.5% copied")),
        rounds(40, (Edited, "part{}/index.ts"), (ToolRan, "tsc", "1 error", True)),
        rounds(40, (Prompted, "schedule"), (ToolRan, "ls inbox", ""), (AgentSaid, "Nothing new.", True)),
        rounds(40, (Prompted, "schedule"), (AgentSaid, "Nothing new.", True)),
        rounds(5, (Happened, "compaction"), (Edited, "cart.py")),
    ],
)
def test_polling_and_progress_are_no_loop(steps):
    assert Run().take(*steps).opened == []


def test_a_successor_is_told_of_a_loop_that_was_cut_off_and_not_of_one_that_ended():
    loop = rounds(20, (ToolRan, "pytest", FAILS, True))
    killed, mended = Run().take(*loop), Run().take(*loop, *rounds(5, (ToolRan, "make part{}", "")))
    for run in (killed, mended):
        run.pipeline.leave(run.now + 5, "process-gone")
    assert "in a loop (`pytest`" in second_line(killed.state.capsule("/p"), killed.now)
    assert "loop" not in second_line(mended.state.capsule("/p"), mended.now)


def test_a_stall_names_the_call_once_and_ends_with_its_result():
    run = Run().take((ToolStarted, "make migrate")).wait(14)
    assert run.opened == []
    assert run.wait(60).opened == ["stalled"]
    assert run.state.episodes["stalled"].text == "`make migrate` has given no sign of life for 15m"
    assert needs_of(run.state, "busy", run.now) == ["interrupt"]
    assert "stalled" not in run.take((ToolRan, "make migrate", "done")).wait(1).state.episodes


def test_tokens_children_a_sleep_and_a_machine_that_slept_are_no_stall():
    assert Run().wait(40, spinner=lambda second: f"↓ {second} tokens").opened == []
    assert Run().wait(40, has_life=lambda: True).opened == []
    assert Run().take((ToolStarted, "sleep 30m")).wait(40).opened == []
    assert Run().wait(120, step=3600).opened == []


def test_a_stall_is_counted_from_the_last_work_of_a_child():
    run = Run().take((ToolStarted, "make"))
    asked = [run.now]

    def has_worked():
        asked.append(run.now)
        return asked[-2] < START + 20 * 60

    assert run.wait(34, has_life=has_worked).opened == []
    assert run.wait(3, has_life=has_worked).opened == ["stalled"]


def test_a_child_that_computes_is_a_sign_of_life_and_one_that_waits_is_none():
    script = "import time\nwhile True:\n    print(flush=True); input()\n    end = time.process_time() + 0.2\n"
    script += "    while time.process_time() < end: pass"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        child.stdout.readline()
        first, waiting = work_of_children(os.getpid()), work_of_children(os.getpid())
        child.stdin.write(b"\n")
        child.stdout.readline()
        worked = work_of_children(os.getpid())
        child.kill()
    assert not waiting.follows(first, 1) and worked.follows(waiting, 1)
    assert not worked.follows(waiting, 60)  # so little in a minute is an idle server's


@pytest.mark.parametrize(
    ("program", "part", "drawn"),
    [
        ("copilot", "20s", lambda poll: f"{poll // 6}m {poll % 6}0s"),
        ("gemini", "⊶", lambda poll: "⊶"),
        ("opencode", "⠸", lambda poll: "⠋⠙⠹⠸⠼⠴⠦"[poll % 7]),
        ("qwen", "..Shell", lambda poll: ("..Shell", ". Shell")[poll % 2]),
    ],
)
def test_a_hung_command_on_the_screen_alone_is_one_turn_and_one_stall(program, part, drawn):
    run, screen = Run(program), load(FIXTURES / "screens" / program / "hung-command.txt").screen
    run.pipeline.transcript_lost()
    for poll in range(100):
        run.now += 10
        look = run.pipeline.see(replace(screen, rows=[row.replace(part, drawn(poll)) for row in screen.rows]), run.now)
        run.pipeline.check_stall(run.now, look.view.busy)
    assert (run.opened, run.pipeline.prompts_shown) == (["stalled"], 1)


def test_a_loop_from_before_a_restart_stands_until_other_work():
    finder = LoopFinder("`pytest`: 12 times")
    for number in range(5):
        assert finder.loop
        finder.take(ToolRan(START, f"make part{number}"))
    assert not finder.loop


def test_a_limit_is_no_stall_and_a_loop_before_the_watch_began_is_no_news():
    assert Run().take((Happened, "rate_limit", "429")).wait(40).opened == []
    late = Run()
    late.pipeline.watching_since = START + 1000
    assert late.take(*rounds(20, (ToolRan, "pytest", FAILS, True))).opened == []
