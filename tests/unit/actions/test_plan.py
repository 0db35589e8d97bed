"""The launch plan: what is kept, what is taken out, and when it refuses."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from observer.actions.evidence import check_installed
from observer.actions.plan import Conversation, LaunchEvidence, Plan, launch_plan
from observer.actions.variables import stored_origin
from observer.base.errors import Refused
from observer.config.schema import AgentSettings, Config
from observer.state.records import Origin
from triggers.profile import BUILT_IN, built_in

PROGRAMS = [name for name in BUILT_IN if name != "generic"]
GATEWAY = {"ANTHROPIC_BASE_URL": "http://localhost:4000", "ANTHROPIC_AUTH_TOKEN": "for-the-gateway"}


def origin_of(line, wrapper="", program="", **fields):
    words = shlex.split(line)
    return Origin(program or words[0], tuple(words), tuple(shlex.split(wrapper)), **fields)


def planned(origin, prompts=("fix it",), config=None, program=None, conversation=None, **fields):
    evidence = LaunchEvidence(
        "shop", origin, "/srv/shop", **{"variables": {}, "running": True} | fields, first_prompts=prompts
    )
    return launch_plan(evidence, config or Config(), program, conversation)


def restored(line, own, login, config=None):
    return planned(stored_origin(origin_of(line), own, {}), config=config, variables=login, running=False)


@pytest.mark.parametrize(
    ("line", "fresh"),
    [
        ("qwen --yolo false", None),
        ("gemini --yolo false 'fix it'", "gemini --yolo false"),
        ("claude --disallowedTools 'Edit Write' 'Bash(rm *)' --add-dir a 'My Docs' b", None),
        ("claude --unknown-list a 'b c'", None),
        ("claude --max-thinking-tokens 2048", None),
        ("claude attach 1234", None),
        ("gemini -yi 'fix it'", "gemini -y"),
        ("qwen -yc", "qwen -y"),
        ("qwen -cy -mpro", "qwen -y -mpro"),
        ("claude --model x '[tmbridge] The user asks you to continue'", "claude --model x"),
        ("claude --cloud 'fix it'", "claude"),
        ("claude --add-dir=x /deploy", "claude --add-dir=x"),
        ("claude --unknown-switch 'fix it'", "claude --unknown-switch"),
        ("claude -c --dangerously-skip-permissions 'fix it'", "claude --dangerously-skip-permissions"),
        ("claude --resume --append-system-prompt 'be brief' 'fix it'", "claude --append-system-prompt 'be brief'"),
        ("claude --add-dir a b --resume=1 -- '-x'", "claude --add-dir a b"),
        ("goose session -rn NAME", "goose session"),
        ("goose", "goose session"),
        ("goose s --max-turns 5", "goose session --max-turns 5"),
        ("goose session --no-session", None),
        ("pi -xt bash 'fix it'", "pi -xt bash"),
        ("qwen -i fix it", "qwen"),
        ("codex -Csub --search", "codex --search"),
        ("codex resume --last --include-non-interactive", "codex"),
        ("codex -c a=1 resume 019a 'fix it'", "codex -c a=1"),
        ("opencode . -s ses_1 --agent plan --prompt hi", "opencode --agent plan"),
        ("aider a.py --model x --restore-chat-history b.py", "aider a.py --model x b.py"),
    ],
)
def test_only_the_prompt_and_the_resume_flags_are_taken_out(line, fresh):
    assert planned(origin_of(line)).command == tuple(shlex.split(fresh or line))


def arguments_for(launch):
    """Groups of words, each with whether it is to be kept."""
    value = st.sampled_from(["x", "My Docs", "2048", "a=b", "Bash(rm *)", "opus[1m]", "#{pid};", "é"])
    gone = [flag for flag in launch.drop if flag.startswith("-") and flag not in launch.one_off]

    def kept(flags):
        return st.sampled_from([flag for flag in flags if flag not in (*launch.drop, *launch.one_off)] or ["--odd"])

    return st.lists(
        st.one_of(
            st.tuples(kept(launch.switches)).map(lambda words: (words, True)),
            st.tuples(kept(launch.switches), st.just("false")).map(lambda words: (words, True)),
            st.tuples(kept(["--model", "--unknown", "-Z"]), value).map(lambda words: (words, True)),
            value.map(lambda text: ((f"--unknown={text}",), True)),
            st.tuples(kept(launch.lists), value, value).map(lambda words: (words, True))
            if launch.words != "folder" or launch.lists
            else st.nothing(),
            st.sampled_from(gone).map(lambda flag: ((flag,) if flag in launch.switches else (flag, "id1"), False)),
        ),
        max_size=6,
    )


@pytest.mark.parametrize("program", PROGRAMS)
@given(data=st.data(), wrapped=st.booleans(), prompted=st.booleans())
def test_the_plan_keeps_every_word_that_is_no_prompt_or_resume_flag_in_order(program, data, wrapped, prompted):
    launch = built_in(program).launch
    groups = data.draw(arguments_for(launch))
    lead = [program, *filter(None, [launch.subcommand])]
    prompt = ["fix it"] if prompted and launch.words == "prompt" and not launch.interactive else []
    command = (*lead, *(word for words, _ in groups for word in words), *prompt)
    wrapper = ("jail", "--net=none") if wrapped else ()
    origin = Origin(program, command, (*wrapper, *command) if wrapped else ())
    expected = (*wrapper, *lead, *(word for words, keep in groups if keep for word in words))
    assert planned(origin).command == expected


def test_a_wrapper_stays_around_the_program_its_conversation_and_its_stand_in():
    origin = origin_of("node /lib/claude-code/cli.js --model x -c", "jail --ro claude --model x -c", "claude")
    plan = planned(origin, conversation=Conversation("abc"))
    assert shlex.join(plan.resuming) == "jail --ro claude --model x --resume abc"
    config = Config(commands={"codex": ("codex", "--search")})
    assert shlex.join(planned(origin, config=config, program="codex").command) == "jail --ro codex --search"


def test_a_stand_in_takes_the_programs_place_and_not_that_of_a_word_like_it():
    origin = origin_of("claude -n claude", "sudo -u claude claude -n claude")
    assert shlex.join(planned(origin, program="codex").command) == "sudo -u claude codex"


def test_a_launch_prompt_from_which_a_word_was_purged_is_not_run_again():
    origin = origin_of("claude --model x 'email ann [now]'")
    assert planned(origin, prompts=("email [purged] [now]",)).command == ("claude", "--model", "x")
    origin = origin_of("claude --disallowedTools 'Edit Write'")
    assert planned(origin, prompts=("[purged]",)).command == origin.command


@pytest.mark.parametrize("command", ["sh {}/here", "true --settings ./here"])
def test_a_file_that_its_command_names_must_be_there(command, tmp_path):
    plan = Plan("claude", tuple(command.format(tmp_path).split()), str(tmp_path), {"TMBRIDGE_AGENT": "shop"})
    with pytest.raises(Refused, match="here, which is not found"):
        check_installed(plan)
    (tmp_path / "here").touch()
    check_installed(plan)


def test_a_one_word_prompt_goes_with_its_flag():
    assert planned(origin_of("gemini -y -i hello"), prompts=("hello",)).command == ("gemini", "-y")


def test_a_script_that_may_not_pass_arguments_on_starts_fresh():
    plan = planned(origin_of("claude --model x", "sh run.sh"), conversation=Conversation("abc"))
    assert (plan.command, plan.resuming) == (("sh", "run.sh"), ())


@pytest.mark.parametrize(
    ("origin", "options", "reason"),
    [
        (origin_of("claude -p go --dangerously-skip-permissions"), {}, "one-off"),
        (origin_of("codex exec --json"), {}, "one-off"),
        (origin_of("goose run --stats"), {}, "one-off"),
        (origin_of("qwen --yolo -m coder 'fix it'"), {}, "one-off"),
        (origin_of("aider --yes-always --test"), {}, "one-off"),
        (origin_of("pi --mode json 'fix it'"), {}, "one-off"),
        (origin_of("claude", confined=("net namespace",)), {}, "confined .net namespace"),
        (origin_of("aider", "jail aider", setup=(("stdout", "pipe:[7]"),)), {}, "piped"),
        (origin_of("claude --permission-mode plan"), {"prompts": ("plan",)}, "first prompt"),
        (origin_of("claude --model x '/deploy live'"), {}, "first prompt"),
        (origin_of("claude --model x /deploy"), {"prompts": ()}, "first prompt"),
        (origin_of("pi", overwritten=True), {}, "overwritten"),
        (origin_of("claude 'fix it'", "sh run.sh"), {}, "wrapper gives it a prompt"),
        (origin_of("claude 'fix it'"), {"prompts": ()}, "first prompt"),
        (stored_origin(origin_of("aider --api-key hunter2"), {}, {}), {"running": False}, "may be a secret"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_with_the_key_that_settles_it(origin, options, reason):
    with pytest.raises(Refused, match=f"{reason}.*`agents.shop.command`"):
        planned(origin, **options)
    config = Config(agents={"shop": AgentSettings(command=("start-it",))})
    assert planned(origin, config=config, **options).command == ("start-it",)


@pytest.mark.parametrize("origin", [origin_of("claude", confined=("user id",)), origin_of("claude", "sh run.sh")])
def test_a_stand_in_never_runs_outside_the_first_programs_confinement(origin):
    with pytest.raises(Refused, match=r"`commands\.codex`"):
        planned(origin, program="codex")
    assert planned(origin, config=Config(commands={"codex": ("jail", "codex")}), program="codex").command[0] == "jail"


@pytest.mark.parametrize("command", [("claude", "--model", "opus"), "start-it"])
def test_a_configured_command_applies_only_to_the_program_that_it_runs(command):
    config = Config(agents={"shop": AgentSettings(command=command)})
    assert planned(origin_of("codex --search"), config=config, stands_in=True).command == ("codex", "--search")
    assert planned(origin_of("claude"), config=config, program="codex").command == ("codex",)


def test_a_secret_in_the_launch_prompt_is_not_stored_and_stops_nothing():
    prompt = "use ghp_" + "a1B2c3" * 6
    origin = stored_origin(origin_of(f"claude --model x '{prompt}'"), {}, {})
    assert "a1B2c3" not in str(origin)
    assert planned(origin, prompts=("use [redacted]",), running=False).command == ("claude", "--model", "x")


def test_a_variable_that_was_unset_stays_unset():
    plan = restored("claude", {"HOME": "/h", "SHOP_TOKEN": "a"}, {"HOME": "/h", "AWS_PROFILE": "prod"})
    assert "AWS_PROFILE" not in plan.variables
    assert plan.missing == ["SHOP_TOKEN"]


def test_a_value_of_its_own_is_not_swapped_for_the_logins():
    own = {"HOME": "/box", "DB": "pg://me:pw@staging", "ANTHROPIC_API_KEY": "", "SSH_AUTH_SOCK": "", "PATH": "/a=1"}
    login = {"HOME": "/h", "DB": "pg://me:pw@live", "ANTHROPIC_API_KEY": "k", "SSH_AUTH_SOCK": "/s", "PATH": "/b"}
    plan = restored("claude", own, login)
    assert [plan.variables.get(name) for name in own] == ["/box", None, "", "", "/b"]
    assert plan.missing == ["DB"]


def test_a_key_that_it_only_inherited_may_have_been_renewed():
    origin = stored_origin(origin_of("claude"), {"ANTHROPIC_API_KEY": "old"}, {"ANTHROPIC_API_KEY": "old"})
    assert planned(origin, variables={"ANTHROPIC_API_KEY": "new"}, running=False).variables["ANTHROPIC_API_KEY"]


def test_the_key_of_a_provider_that_it_does_not_use_may_be_missing():
    assert restored("claude", {"OPENAI_API_KEY": "for-the-app"}, {}).missing == ["OPENAI_API_KEY"]


@pytest.mark.parametrize("login", [{}, {"CLAUDE_CODE_OAUTH_TOKEN": "private"}])
def test_it_never_comes_back_on_another_account(login):
    with pytest.raises(Refused, match=r"CLAUDE_CODE_OAUTH_TOKEN.*`agents.shop.command`"):
        restored("claude", {"CLAUDE_CODE_OAUTH_TOKEN": "work"}, login)


@pytest.mark.parametrize(
    ("line", "own", "login"),
    [
        ("claude", GATEWAY, {}),
        ("claude", GATEWAY, {"ANTHROPIC_AUTH_TOKEN": "the-main-key"}),
        (
            "claude",
            GATEWAY | {"ANTHROPIC_BASE_URL": "http://me:pw@localhost"},
            {"ANTHROPIC_AUTH_TOKEN": "for-the-gateway"},
        ),
        ("aider --openai-api-base http://localhost", {"OPENAI_API_KEY": "a"}, {"OPENAI_API_KEY": "b"}),
    ],
)
def test_an_address_and_its_key_never_travel_apart(line, own, login):
    with pytest.raises(Refused, match="belong together"):
        restored(line, own, login)
    configured = restored(line, own, login, Config(agents={"shop": AgentSettings(command="start-it")}))
    assert not own.keys() & configured.variables.keys()


@pytest.mark.parametrize(
    "login", [{"ANTHROPIC_AUTH_TOKEN": "for-the-gateway"}, GATEWAY | {"ANTHROPIC_AUTH_TOKEN": "a-newer-one"}]
)
def test_an_address_comes_back_with_the_same_key_or_with_the_shells_own_pair(login):
    assert restored("claude", GATEWAY, login).variables.items() >= (GATEWAY | login).items()


@pytest.mark.parametrize(
    ("name", "value", "stored"),
    [
        ("OTP_SEED", "JBSWY3DPEHPK3PXP", False),
        ("ADMIN_LOGIN", "ann:swordfish", False),
        ("WALLET", "correct horse battery staple", False),
        ("THING", "Kd93mQzp1x", False),
        ("THING", "hunter2!", False),
        ("FEED_URL", "https://example.com/feed/Kd93mQzp1x", False),
        ("ANTHROPIC_MODEL", "claude-sonnet-4-5-20250929[1m]", True),
        ("AWS_REGION", "us-east-1", True),
        ("LANG", "en_US.UTF-8", True),
        ("OLLAMA_HOST", "127.0.0.1:11434", True),
        ("OPENAI_BASE_URL", "http://127.0.0.1:8080/v1", True),
        ("NODE_OPTIONS", "--max-old-space-size=4096", True),
        ("PATH", "/usr/bin:/opt/homebrew/opt/python@3.11/bin:~/bin:", True),
    ],
)
def test_a_variables_value_is_stored_only_where_it_is_plainly_no_secret(name, value, stored):
    origin = stored_origin(origin_of("claude", f"jail {name}={shlex.quote(value)} claude"), {name: value}, {})
    assert (value in str(origin)) == stored


@pytest.mark.parametrize(
    ("settings", "stored"),
    [
        ('{"mcpServers":{"db":{"command":"pg","args":["--user","ann","swordfish99"]}}}', False),
        ('{"mcpServers":{"db":{"command":"pg","env":{"PGPASS":"swordfish"}}}}', False),
        ('{"mcpServers":{"files":{"command":"npx","args":["-y","@scope/server-files","/srv"]}}}', True),
    ],
)
def test_settings_on_a_command_line_are_stored_only_where_they_are_plainly_no_secret(settings, stored):
    for words in (("--mcp-config", settings), (f"--mcp-config={settings}",)):
        assert (stored_origin(Origin("claude", ("claude", *words)), {}, {}).command[1:] == words) == stored
