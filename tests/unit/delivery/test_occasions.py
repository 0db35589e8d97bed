"""What each occasion is given, from a hook's payload to its text."""

import json
import re
import time
from dataclasses import replace

import msgspec
import pytest
from talk import Talk

from observer.config.cues import Cues
from observer.config.schema import Config
from observer.delivery.hook.call import read_call
from observer.delivery.hook.occasion import occasion_of, occasion_unasked
from observer.delivery.hook.parts import KEPT_FOR, Handouts, in_parts
from observer.delivery.settings.changes import apply, has_hook, lacking, to_connect
from observer.extraction import observations
from observer.extraction.classifier import Classifier
from observer.memory.lasting import LastingMemory, LastingMemoryCache
from observer.memory.manifest import manifest_of, render_manifest
from observer.memory.vault.memory import Memory, compose
from observer.memory.vault.reading import Contents
from observer.memory.warm_start import PART_SIZE, WHOLE_SIZE, warm_start
from observer.operations.hook_answer import answer_for, arrival_of
from observer.programs.registry import connectors
from observer.state.forgetting import tombstone_for
from observer.state.notes import Note, note_row
from observer.state.records import Data, Row, Seat, stamp
from observer.state.rows import episode_row
from triggers.detector import QUIT_RULE
from triggers.episodes import Change, Episode

PROJECT = "/srv/shop"
RULE, TASK, REPLY = "Never touch the vendor folder", "Add a CSV export to the invoices page", "header row is written"
SAYS_CARRY_ON = Classifier(Cues()).only_says_carry_on


class Scene(Talk):
    """A conversation that ends about now, and the hooks that its program calls."""

    def __init__(self, home):
        super().__init__(now=time.time() - 1000)
        self.cache, self.started, self.pid = LastingMemoryCache(str(home), Config()), self.now, 1
        self.user(f"{RULE}.").agent("Understood.").user(f"{TASK}.").agent(f"The {REPLY}.")

    def happens(self, kind, rule="screen", lasts=False):
        self.now += 10
        episode = Episode(kind, self.now, rule, until=None if lasts else self.now + 0.5)
        self.journal.record(episode_row(Change(episode, opened=True)))
        if kind == "exit":
            self.started, self.pid = self.now, self.pid + 1
        return self

    def note(self, kind, text):
        self.journal.record(note_row(self.journal.state, Note(kind=kind, text=text, project=PROJECT), self.now))

    def hook(self, source="", event="SessionStart", program="claude", rules=False, warnings=(), **fields):
        """Returns the occasion and the text, and records the delivery."""
        payload = {"hook_event_name": event, "source": source, "session_id": "two"} | fields
        call = read_call(json.dumps({key: value for key, value in payload.items() if value}).encode(), "/", rules)
        arrival = arrival_of(call, program, PROJECT, self.pid, self.started)
        arrival = replace(arrival, before_first_prompt=self.journal.before_first_prompt)
        state = self.journal.state
        occasion = occasion_of(state, arrival, self.now, SAYS_CARRY_ON)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "time", lambda: self.now)
            self.answer = answer_for(occasion, state, arrival, self.cache, warnings)
        if self.answer.row:
            self.journal.record(self.answer.row)
        return occasion, self.answer.first + self.answer.second

    def prompt(self, text):
        return self.hook(event="UserPromptSubmit", rules=True, prompt=text)

    def works(self, calls, word="word"):
        self.user("Now find out why the totals are wrong.")
        for number in range(calls):
            self.agent(f"Finding {number}: " + " ".join(f"{word}{number}x{n}" for n in range(25)) + ".", False)
            self.tool(f"grep -c total{number} invoices.py", f"{number} lines")
        return self


@pytest.fixture
def scene(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(variable, raising=False)
    return Scene(tmp_path)


def connect(program):
    apply(to_connect(connectors()[program]))


@pytest.mark.parametrize(
    ("before", "source", "expected"),
    [
        (lambda scene: scene.happens("exit"), "startup", "start"),
        (lambda scene: scene.happens("exit", QUIT_RULE), "startup", "new_work"),
        (lambda scene: scene.happens("reset"), "clear", "new_work"),
        (lambda scene: scene, "clear", "new_work"),
        (lambda scene: scene.happens("exit"), "clear", "new_work"),
        (lambda scene: scene.works(2), "clear", "start"),
        (lambda scene: scene.works(2).happens("exit", QUIT_RULE), "startup", "start"),
        (lambda scene: scene.happens("ceiling", lasts=True), "clear", "start"),
        (lambda scene: scene.happens("rate_limit", lasts=True).happens("reset"), "clear", "start"),
        (lambda scene: scene, "compact", "compaction"),
        (lambda scene: scene.happens("exit"), "resume", "start"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_occasion_follows_from_how_the_work_stopped(scene, before, source, expected):
    before(scene)
    assert scene.hook(source)[0] == expected


def test_three_idle_days_make_new_work_and_an_agent_with_no_past_starts_in_full(scene):
    scene.happens("exit").now += 3 * 86400
    assert scene.hook("startup")[0] == "new_work"
    scene.journal.state.capsules.clear()
    assert scene.hook("startup")[0] == "start"


def test_a_clear_that_was_seen_late_is_not_taken_for_the_next_one(scene):
    scene.hook("clear")
    scene.happens("reset").user("Add a basket to the front page.").agent("It is added.")
    assert scene.hook("clear")[0] == "new_work"


def test_another_program_gets_everything_even_after_a_quit(scene):
    scene.hook("startup")
    assert scene.happens("exit", QUIT_RULE).hook("startup", program="codex")[0] == "start"


def test_new_work_gets_the_rules_and_one_line(scene):
    scene.note("open", "Price the basket")
    text = scene.works(60).agent("It was the rounding.").hook("clear")[1]
    assert f'## Standing rules\n- User: "{RULE}."' in text
    assert len(text) < 1500
    assert text.count("totals are wrong") == 1
    assert not re.search("Finding|rounding|basket|STATE_SNAPSHOT", text)


def test_the_line_on_earlier_work_names_no_bare_go_ahead(scene):
    assert TASK in scene.user("go on").agent("It is done.").hook("clear")[1]


@pytest.mark.parametrize("prompt", ["Continue.", "[tmbridge] You were restarted."])
def test_the_rest_follows_a_first_prompt_that_says_to_carry_on_and_only_once(scene, prompt):
    scene.happens("reset").hook("clear")
    occasion, text = scene.prompt(prompt)
    assert occasion == "carry_on"
    assert REPLY in text and "## Standing rules" not in text and "tmbridge note" not in text
    assert scene.prompt(prompt) == ("running", "")


def test_the_rest_does_not_follow_once_there_is_other_work(scene):
    scene.happens("reset").hook("clear")
    assert scene.prompt("Add a basket to the front page.") == ("running", "")
    assert scene.user("Add a basket to the front page.").prompt("Continue.") == ("running", "")


@pytest.mark.parametrize(("prompt", "expected"), [("Continue.", "start"), ("Add a basket to the page.", "new_work")])
@pytest.mark.parametrize("recorded", [False, True])
def test_a_hook_that_comes_with_the_first_prompt_goes_by_that_prompt(scene, prompt, expected, recorded):
    scene.happens("exit", QUIT_RULE)
    if recorded:
        scene.user(prompt)
    occasion, text = scene.hook(event="BeforeAgent", program="gemini", prompt=prompt)
    assert occasion == expected
    assert TASK in text and prompt not in text
    assert scene.hook(event="AfterTool", program="gemini") == ("running", "")


def test_a_hook_that_comes_after_the_first_prompt_still_tells_what_was_running(scene):
    scene.works(2).observe(observations.ToolStarted, "make deploy").happens("exit").user("Continue.")
    assert "Running: `make deploy`" in scene.hook("startup")[1]


def test_a_note_that_came_after_the_first_prompt_is_not_lost(scene):
    scene.happens("exit").user("Continue.").note("open", "Price the basket")
    assert "Price the basket" in scene.hook("startup")[1]


def test_a_turn_that_an_earlier_process_began_is_no_first_prompt(scene):
    scene.happens("reset").works(2)
    scene.started = scene.now + 1
    assert scene.hook("startup")[0] == "start"


def test_a_plugin_that_never_shows_us_a_prompt_gets_everything_and_then_what_a_summary_drops(scene):
    scene.happens("exit", QUIT_RULE)
    assert [scene.hook(event="", program="opencode")[0] for _ in range(2)] == ["start", "compaction"]


@pytest.mark.parametrize("recorded", [False, True])
def test_a_compaction_gets_findings_from_before_the_previous_one_and_no_stopping_point(scene, recorded):
    scene.user("Find the leak.").agent("The pool is never closed.", False).happens("compaction")
    assert "pool is never" not in scene.hook("compact")[1]
    scene.agent("The cache is fine.", False).now += 60
    scene.note("state", "Halfway through the cache")
    if recorded:
        scene.happens("compaction", lasts=True)
    text = scene.hook("compact")[1]
    assert all(words in text for words in (RULE, TASK, "Find the leak", "pool is never", "was compacted"))
    assert not re.search("Stopped at|cache", text)


def test_a_compaction_that_no_hook_follows_is_answered_at_the_next_tool_result_and_in_files(scene):
    scene.happens("exit").hook(event="BeforeAgent", program="gemini")
    assert occasion_unasked(scene.journal.capsule) == "start"
    scene.works(2).happens("compaction").now += 1
    assert occasion_unasked(scene.journal.capsule) == "compaction"
    assert [scene.hook(event="AfterTool", program="gemini")[0] for _ in range(2)] == ["compaction", "running"]


def test_its_own_conversation_gets_only_warnings_unless_its_program_drops_what_we_gave(scene):
    scene.happens("exit")
    assert scene.hook("resume", session_id="one") == ("resume", "")
    text = scene.hook("resume", session_id="one", warnings=["git failed"])[1]
    assert "Warning: git failed" in text and TASK not in text
    assert RULE in scene.hook("resume", session_id="one", program="qwen")[1]


def test_a_subagent_gets_the_rules_and_its_brief_and_nothing_of_its_lead(scene, tmp_path):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    brief = {
        "type": "user",
        "message": {"content": f"Survey the tables.\n## Current task\nUse {secret}. {'x ' * 9000}"},
    }
    (tmp_path / "s/subagents").mkdir(parents=True)
    (tmp_path / "s/subagents/agent-a21.jsonl").write_text(json.dumps(brief) + "\n")
    occasion, text = scene.hook("compact", agent_id="a21", transcript_path=str(tmp_path / "s.jsonl"))
    assert occasion == "subagent" and scene.answer.row is None
    assert RULE in text and "> Survey the tables.\n> ## Current task\n" in text
    assert TASK not in text and secret not in text and len(text.encode()) <= PART_SIZE


@pytest.mark.parametrize("subagent", ["gone", "x/../../other"])
def test_a_subagent_whose_brief_cannot_be_found_still_gets_the_rules(scene, tmp_path, subagent):
    (tmp_path / "s/subagents/agent-x").mkdir(parents=True)
    (tmp_path / "s/other.jsonl").write_text('{"type": "user", "message": {"content": "Not its own"}}\n')
    text = scene.hook("compact", agent_id=subagent, transcript_path=str(tmp_path / "s.jsonl"))[1]
    assert RULE in text and "brief" not in text


@pytest.mark.parametrize("word", ["word", "語言"])
def test_two_parts_hold_each_line_of_the_whole_once_and_each_stands_alone(scene, word):
    state, renderings = scene.works(60, word).happens("exit").journal.state, []

    def render(size):
        renderings.append(warm_start(state, PROJECT, scene.now, size=size))
        return renderings[-1]

    first, second = in_parts(render)
    assert all(part.startswith("[tmbridge]") and len(part.encode()) <= PART_SIZE for part in (first, second))
    own = [line for line in second.splitlines()[1:] if not line.endswith("(continued)")]
    assert first.splitlines()[:-1] + own == renderings[-1].splitlines()
    assert "\n## Conversation (continued)\n3. (continued)\n" in second
    assert len((first + second).encode()) > 15000


def test_a_line_that_fits_neither_part_is_shortened_and_never_cut():
    parts = in_parts(lambda size: f"[tmbridge]\n## Conversation\nOldest first.\n1. {'x' * (size - 100)}\n")
    assert len(parts) == 1 and len(parts[0]) <= PART_SIZE < WHOLE_SIZE


@pytest.mark.parametrize(("program", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")])
def test_an_older_connect_gets_one_part_and_renewing_it_only_appends(scene, tmp_path, program, file):
    connect(program)
    path, connector = tmp_path / file, connectors()[program]
    older = json.loads(path.read_text())
    second = older["hooks"]["SessionStart"].pop()
    older["hooks"]["SessionStart"].append({"hooks": [{"type": "command", "command": "mine"}]})
    path.write_text(json.dumps(older))
    text = scene.works(60).happens("exit").hook("startup", program=program)[1]
    assert len(text.encode()) <= PART_SIZE and "part 2" not in text
    assert not has_hook(connector, "--second-part") and "second part" in lacking(connector)[0]
    connect(program)
    assert json.loads(path.read_text())["hooks"]["SessionStart"] == [*older["hooks"]["SessionStart"], second]
    assert not lacking(connector)
    scene.hook("startup", program=program)
    assert scene.answer.second


@pytest.mark.parametrize(("program", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")])
def test_an_older_connect_lacks_the_hook_for_subagents_and_gains_it_behind_the_users(scene, tmp_path, program, file):
    connect(program)
    path, connector = tmp_path / file, connectors()[program]
    older = json.loads(path.read_text())
    ours, older["hooks"]["SubagentStart"] = older["hooks"]["SubagentStart"], [{"hooks": [{"command": "mine"}]}]
    path.write_text(json.dumps(older))
    assert lacking(connector) == ["the hook that gives subagents the rules"]
    connect(program)
    older["hooks"]["SubagentStart"] += ours
    assert json.loads(path.read_text()) == older


def test_a_part_is_left_for_the_other_hook_once_and_not_for_long(monkeypatch):
    handouts = Handouts()
    handouts.leave("event", True, "part 2")
    assert [handouts.take("event", second) for second in (False, True, True)] == [None, "part 2", None]
    handouts.leave("event", True, "part 2")
    later = time.monotonic() + KEPT_FOR
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert handouts.take("event", True) is None


def test_a_snapshot_comes_only_with_something_to_add_and_never_says_commit(scene):
    assert "STATE_SNAPSHOT" not in scene.happens("exit").hook("startup")[1]
    scene.note("lesson", "The clock is naive")
    text = scene.hook("startup")[1]
    assert "STATE_SNAPSHOT" in text
    assert "COMMIT" not in text + render_manifest(manifest_of(scene.journal.state))


def test_a_resumed_conversation_is_known_after_its_first_prompt_was_put_down_to_a_new_session(scene):
    scene.happens("exit").pipeline.sit(Seat("codex", PROJECT, "not known yet"), scene.now, running=True)
    assert scene.user("Continue.").hook("resume", program="codex", session_id="one") == ("resume", "")


def test_a_resumed_conversation_is_still_owed_what_its_last_compaction_dropped(scene):
    scene.hook("startup", session_id="one")
    assert scene.happens("compaction").happens("exit").hook("resume", session_id="one")[0] == "compaction"


def test_a_resumed_conversation_is_told_of_rules_that_only_another_was_given(scene, monkeypatch):
    made = compose("Money is kept in cents", scene.now, scene.now + 86400, {"author": "person", "kind": "rule"})
    memory = Memory("0.md", made.fields, made.body)
    monkeypatch.setattr(scene.cache, "lasting", lambda *_: LastingMemory(Contents({"0.md": memory}), [memory]))
    assert "in cents" in scene.happens("exit").hook("startup")[1]
    assert ["in cents" in scene.hook("resume", session_id="one")[1] for _ in range(2)] == [True, False]


def test_a_compaction_that_was_seen_late_is_not_taken_for_the_next_one(scene):
    scene.user("Find the leak.").agent("The pool is never closed.", False).hook("compact")
    scene.now -= 8  # the screen shows it two seconds after the hook
    scene.happens("compaction").now += 60
    assert "pool is never" in scene.hook("compact")[1]


def test_after_a_compaction_the_agents_word_on_what_is_next_is_left_to_the_summary(scene):
    scene.user("Go on with the export.").agent("Next I will write the data rows.")
    assert "data rows" in scene.under("Pending")
    assert "data rows" not in scene.hook("compact")[1]


def test_the_rest_is_owed_only_to_the_session_that_began_as_new_work(scene):
    scene.hook("clear")
    assert scene.hook(event="UserPromptSubmit", rules=True, prompt="Continue.", session_id="other")[0] == "running"


def test_a_clear_after_a_kill_at_a_limit_is_no_new_work(scene):
    assert scene.happens("rate_limit").happens("exit").hook("clear")[0] == "start"


def test_a_program_that_keeps_its_sessions_id_over_a_clear_has_lost_that_conversation(scene):
    assert scene.happens("reset").hook(event="BeforeAgent", program="gemini", session_id="one")[0] == "new_work"


def test_the_capsule_before_a_first_prompt_is_the_earliest_and_serves_only_its_own_session(scene):
    journal = scene.happens("exit").user("Continue.").journal
    kept, counters = journal.before_first_prompt, journal.capsule.counters
    for turn in (counters.turn - 1, counters.turn):  # the transcript replaces the screen's reading
        data = Data(counters=msgspec.structs.replace(counters, turn=turn))
        journal.record(Row(timestamp=stamp(scene.now), event="Read again.", data=data))
    assert journal.before_first_prompt is kept
    scene.agent("The footer is written.").happens("exit").user("Continue.")
    journal.before_first_prompt = kept
    assert "footer" in scene.hook("startup")[1]


def test_what_was_purged_comes_back_neither_from_a_kept_capsule_nor_in_a_brief(scene, tmp_path):
    scene.happens("exit").user("Continue.")
    data = Data(tombstone=tombstone_for("Acme Holdings", scene.now, True))
    scene.journal.record(Row(timestamp=stamp(scene.now), event="Forgot.", data=data))
    assert scene.journal.before_first_prompt is None
    (tmp_path / "s/subagents").mkdir(parents=True)
    (tmp_path / "s/subagents/agent-a.jsonl").write_text(
        '{"type": "user", "message": {"content": "Bill Acme Holdings"}}\n'
    )
    text = scene.hook("compact", agent_id="a", transcript_path=str(tmp_path / "s.jsonl"))[1]
    assert "> Bill" in text and "Acme" not in text


def test_no_part_ends_with_a_bare_heading():
    above, below = (f"- {'x' * size}\n" for size in (9000, 5000))
    first, second = in_parts(lambda size: f"[tmbridge]\n{above}Done:\n# Handshake\n## Files\n{below}")
    assert "# Handshake\n## Files" in second and "#" not in first
