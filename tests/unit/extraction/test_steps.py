"""What a turn keeps of the agent's work."""

import msgspec
import pytest
from talk import Talk

from observer.extraction import observations, surroundings
from observer.handshake.quoting import call_and_end
from observer.state.records import Fact
from observer.text.shell import commands_in

TASK = "Add VAT by country to the cart"


def working():
    return Talk().user(TASK)


def test_a_finding_outlasts_sixty_calls_and_stands_once():
    finding = "round() does not help: Switzerland rounds to 5 rappen, so this is not a float problem."
    talk = working().agent(finding, False)
    for number in range(60):
        talk.agent(f"Let me look at module {number}.", False).tool(
            f"python3 probe{number}.py", f"line {number}\n" * 200
        )
    assert talk.handshake.count(finding) == 1
    assert 12_000 < len(talk.handshake) <= 16_000


def test_a_finished_turn_shows_no_steps():
    talk = working().tool("make generate", "wrote 3 files").tool("ls -la")
    assert "ls -la" in talk.handshake
    assert "ls -la" not in talk.agent("The cart has its VAT.").handshake


@pytest.mark.parametrize(
    "call",
    [
        (observations.ToolUsed, "Grep", "RATE in shop"),
        (observations.FileRead, "shop/tax.py"),
        (observations.Edited, "shop/tax.py"),
        (observations.ToolStarted, "docs", "WebSearch"),
    ],
)
def test_any_tool_call_keeps_the_turn_open_with_its_todos(call):
    talk = working().todos(Rates="open").agent("The rates are wrong. Is the table stale?").observe(*call)
    assert "in the middle of turn 1" in talk.handshake
    assert talk.under("Pending") == '- Todo: "Rates"\n'


def test_a_list_that_was_left_behind_is_history_until_the_agent_takes_it_up_again():
    talk = working().todos(Rates="done", Invoices="open").agent("The rates are in.")
    assert talk.under("Pending") == ""
    assert 'Todo: "Invoices"' in talk.under("Context")
    assert talk.user("Fix the footer").edit("footer.py").under("Pending") == ""
    assert "Invoices" in talk.todos(Invoices="active").under("Pending")


def test_handles_are_kept():
    talk = working().observe(observations.OnBranch, "vat").observe(observations.PlanApproved, "/srv/plan.md")
    talk.observe(observations.TodoList, (("Rates", "open"),), True, ("4",))
    talk.observe(observations.Job, "b7", "npm run dev", True).observe(observations.ToolStarted, "make deploy")
    assert "(vat)" in talk.handshake.splitlines()[0]
    assert talk.under("Pending") == '- Todo 4: "Rates"\n'
    assert "- Background job b7, not seen to end: `npm run dev`\n" in talk.under("Context")
    assert "/srv/plan.md" in talk.under("Context")
    assert talk.under("Stopped at") == "- Running: `make deploy`\n"
    talk.observe(observations.TodoList, (("Rates by country", "active"),), True, ("4",))
    assert talk.observe(observations.Job, "b7", "", False).under("Pending") == (
        '- Todo 4, in progress: "Rates by country"\n'
    )


def test_of_two_calls_that_were_made_together_the_slower_one_still_runs():
    talk = working().observe(observations.ToolStarted, "make slow").observe(observations.ToolStarted, "make quick")
    assert "Running: `make slow`" in talk.tool("make quick").under("Stopped at")
    assert "Running: `make quick`" not in talk.handshake


def test_an_idea_that_has_since_failed_is_not_where_the_work_stopped():
    talk = working().agent("Trying round() in place of int() will mend the Swiss case.", False).edit("tax.py")
    assert "round()" in talk.under("Stopped at")
    talk.tool("./verify | tail", "FAIL: test_swiss").tool("ls").tool("git status").tool("pwd")
    assert "round()" not in talk.under("Stopped at")
    assert 'failed: "FAIL: test_swiss"' in talk.under("Stopped at")
    assert "round()" in talk.under("Conversation")


def test_a_remark_that_only_announces_a_step_comes_with_the_finding_before_it():
    talk = working().agent("Switzerland rounds to 5 rappen, so this is no float problem.", False).tool("ls")
    assert "5 rappen" in talk.agent("Let me check the diff.", False).under("Stopped at")


def test_a_command_that_is_run_again_and_again_shows_its_latest_result_whatever_its_tool():
    talk = working()
    for options in ("", " --fast", " --only vat"):
        talk.tool(f"cd shop && frobnicate verify{options}", "2 rates are off", True).tool("git status").edit("tax.py")
    assert talk.under("Context") == (
        "- `frobnicate verify` ran 3 times; last, before the latest edits: "
        '`frobnicate verify --only vat` failed: "2 rates are off"\n'
    )
    assert "ran 4 times; last: passed" in talk.tool("frobnicate verify").agent("Mended.").under("Context")


def test_files_has_what_was_read_by_a_tool_or_a_command():
    talk = working().observe(observations.FileRead, "/srv/shop/a.py").tool("sed -n '1,80p' b.py | head").edit("a.py")
    assert talk.under("Files") == "- a.py (edited)\n- b.py (read)\n"


@pytest.mark.parametrize(
    "command",
    [
        "cat notes.txt",
        "make && tail -5 notes.txt",
        "curl -s localhost/page",
        "rg x | head",
        "git show HEAD",
        "echo $(cat notes.txt)",
        "./serve & curl localhost:8000/report",
        "git ls-files docs | xargs cat",
        "bash -c 'cd docs && cat notes'",
        "ssh staging head /etc/motd",
    ],
)
def test_what_a_file_or_a_page_holds_is_never_kept(command):
    talk = working().tool(command, "the quarterly figures")
    assert b"quarterly" not in msgspec.json.encode(talk.journal.unsaved)


def test_output_and_reports_are_redacted_and_marked():
    secret = "ghp_" + "a1B2" * 9
    talk = working().tool("./login", f"token {secret}").observe(observations.ToolUsed, "Fetch", f"x?k={secret}")
    talk.observe(observations.SubagentReported, "Survey", f"Two callers use {secret} today.", "a1b2")
    assert 'Subagent a1b2 ("Survey") reported: "Two callers use' in talk.handshake
    assert secret[6:].encode() not in msgspec.json.encode(talk.journal.unsaved)


def test_the_state_stops_growing_in_one_long_turn():
    talk, sizes = working(), []
    for number in range(800):
        talk.agent(f"Case {number} is odd.", False).tool(f"tool{number} run", "fine").edit(f"f{number}.py")
        if number in (399, 799):
            sizes.append(len(talk.journal.capsule.facts))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("CI=1 timeout 60 mise run test:unit -v 2>&1 | tail -5", ["mise run test:unit"]),
        ("python3 -m pytest tests/a.py && node build.js --watch", ["python3 -m pytest", "node build.js"]),
        ("git commit -m \"$(cat <<'E'\nmake it; work\nE\n)\"", []),
        ("python3 - <<E\nimport os\nE\ngo vet ./...", ["go vet"]),
        ("echo 'a; make b' > out.txt", []),
        ("wc -l $(go env GOMODCACHE)/git/remote.go", []),
        ("# what's left\nmake check", ["make check"]),
        ('gh pr edit 7 --body "Cut here; run it\n- again', ["gh pr edit"]),
        ("pnpm --filter web test -- a.ts", ["pnpm test"]),
    ],
)
def test_a_command_line_is_read_by_its_structure(line, names):
    assert [command.name for command in commands_in(line) if not command.is_plumbing] == names


def test_an_edit_that_the_program_applies_after_the_reply_leaves_the_turn_closed():
    assert "after turn 1" in working().agent("Here is the change.").observe(observations.Edited, "a.py", True).handshake


def test_without_git_a_file_says_whether_it_was_edited_after_the_last_commit():
    talk = working().edit("a.py").tool("git commit -m One", "[main 1111111] One").edit("b.py")
    assert talk.under("Files") == "- b.py (edited, after the last commit)\n- a.py (edited, before the last commit)\n"


def test_a_job_that_the_agent_has_worked_past_keeps_its_id_for_that_turn():
    talk = working().observe(observations.Job, "41", "rg rates", True, False)
    assert "job 41, not seen to end" in talk.under("Context")
    assert "job 41, from turn 1" in talk.edit("a.py").under("Context")
    assert "job 41" not in talk.user("Fix the footer").handshake


def test_a_subagent_in_the_background_is_pending_and_a_command_is_not():
    talk = working().observe(observations.Job, "a1", "Survey the tables", True, True, True)
    talk.observe(observations.Job, "b7", "npm run dev", True)
    assert talk.under("Pending") == '- Subagent a1, not seen to end: "Survey the tables"\n'
    assert talk.under("Context") == "- Background job b7, not seen to end: `npm run dev`\n"


def test_a_file_is_named_from_where_a_cd_led():
    talk = working().tool("(cd web && cat a.js); cat b.py; cd /tmp && cd try && echo 1 > c.txt")
    assert talk.under("Files") == "- /tmp/try/c.txt (edited)\n- b.py, web/a.js (read)\n"


def test_a_search_that_finds_nothing_is_no_failure():
    talk = working().agent("The old name may still be in the templates.", False).tool("rg old_name | head", "", True)
    assert "templates" in talk.under("Stopped at")
    assert "failed" not in talk.handshake


def test_a_run_that_passed_keeps_its_verdict_and_not_the_timings_under_it():
    assert "241 passed" in working().tool("vitest run", "Tests 241 passed\nStart at 17:13\nDuration 2s").handshake


def test_json_is_kept_only_if_it_is_short_enough_to_stand_whole():
    talk = (
        working().tool("gh pr view 7", '{"state": "MERGED"}').tool("gh api pulls", "[" + '{"node_id": 1},' * 40 + "]")
    )
    assert "MERGED" in talk.handshake and "node_id" not in talk.handshake


def test_a_commit_in_the_project_tells_its_branch():
    talk = working().observe(observations.OnBranch, "main").tool("git commit -m One", "[vat 1111111] One")
    talk.tool("git -C ../wiki commit -m Two", "[notes 2222222] Two").tool(
        "git commit -m 3", "[detached HEAD 3333333] 3"
    )
    assert "(vat)" in talk.handshake.splitlines()[0]


def test_each_commit_of_one_command_line_is_done():
    talk = working().tool("git commit -m One a && git commit -m Two", "[main 1111111] One\n[main 2222222] Two")
    assert talk.under("Done") == '- Commit 1111111: "One"\n- Commit 2222222: "Two"\n'


def test_hundreds_of_slight_steps_do_not_push_out_a_finding_or_a_result():
    finding = (
        "The proxy strips the `X-Shop` header on redirects, which is why only the checkout of signed-in users breaks."
    )
    talk = working().agent(finding, False).tool("./probe checkout", "302 without X-Shop", True).tool("./probe", "up")
    for number in range(170):
        talk.agent(f"Still waiting, poll {number}.", False).tool(f"grep -c done log{number}")
    kept = [fact.text for fact in talk.journal.capsule.of("reply", "call")]
    assert finding in talk.handshake and "./probe checkout" in kept


def test_a_long_path_in_a_call_gives_way_before_its_file_name():
    script = "/opt/" + "deep-folder/" * 14 + "scripts/fetch.py"
    assert call_and_end(Fact("", "call", f"python3 {script} 7", 0, "observer", "transcript"), 90) == (
        "`python3 …/scripts/fetch.py 7`"
    )


def test_a_probe_that_fails_in_the_same_words_adds_one_row_and_goes_when_it_passes():
    talk = Talk()
    rows = len(talk.journal.unsaved)
    for second, faults in enumerate([{"db": "db:  refused\nby the host"}] * 3 + [{}]):
        with talk.pipeline.drafting("screen", talk.now + second) as draft:
            surroundings.conditions_seen(draft, ["db"], faults, ["db"])
        assert ("refused by the host" in talk.handshake) == bool(faults)
    assert len(talk.journal.unsaved) == rows + 2
