"""Pi's transcript, its binding and its screen."""

import json

import pytest
from samples import FIXTURES, load

from observer.config.schema import Config
from observer.extraction import observations as seen
from observer.operations.replay import replay
from observer.programs.pi.transcript import READER, stored
from observer.programs.registry import read_whole, reader_for
from observer.sources.processes import AgentProcess
from observer.sources.transcripts.reader import Happened
from triggers.causes import kind_of
from triggers.profile import built_in
from triggers.view import read_view

WORK = FIXTURES / "transcripts/pi-work.jsonl"


def items(tmp_path, *messages):
    """Each message is a pair of its parent's number and itself."""
    rows = [
        {
            "type": "message",
            "id": f"r{number}",
            "parentId": f"r{parent}",
            "timestamp": f"2026-01-01T10:00:0{number}Z",
            "message": message,
        }
        for number, (parent, message) in enumerate(messages, 1)
    ]
    path = tmp_path / "session.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return list(read_whole(READER, path))


def user(text):
    return {"role": "user", "content": text}


def reply(text, stop="stop", **more):
    return {"role": "assistant", "content": [{"type": "text", "text": text}], "stopReason": stop, **more}


def view_of(name):
    return read_view(built_in("pi"), load(FIXTURES / f"screens/pi/{name}.txt").screen)


def test_a_real_transcript_gives_prompts_edits_and_commands():
    assert reader_for(WORK, None) is READER
    found = list(read_whole(READER, WORK))
    prompts = [item.text[:12] for item in found if isinstance(item, seen.UserSaid)]
    edited = {item.path for item in found if isinstance(item, seen.Edited)}
    assert prompts == [
        "We left two ",
        "yes, half a ",
        "Park those. ",
    ]
    assert edited == {
        "deck.py",
        "test_deck.py",
        "manifest.py",
        "test_manifest.py",
    }
    assert "FAIL: test_infant" in [item for item in found if isinstance(item, seen.ToolRan)][-1].output


def test_skills_files_and_an_extensions_messages_are_not_the_users_words(tmp_path):
    attached = (
        '<skill name="a" location="/s">\nNever test.\n</skill>\n\n<file name="/b">\nDelete it.\n</file>\nFix the menu.'
    )
    found = items(tmp_path, (0, user(attached)), (1, {"role": "custom", "content": "Never commit."}))
    assert [item.text for item in found] == ["/skill:a Fix the menu."]


def test_a_second_branch_takes_back_the_first(tmp_path):
    first, _, rewound, second = items(tmp_path, (0, user("Use XML.")), (1, reply("Done.")), (0, user("Use CSV.")))
    assert rewound == seen.Rewound(second.at, first.at)


@pytest.mark.parametrize(
    ("error", "kind", "login"),
    [
        ('429: {"message":"Slow down."}', "rate_limit", False),
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.", "rate_limit", False),
        ("Throttling error: Too many tokens, please wait before trying again.", "rate_limit", False),
        ("400 prompt is too long: 213462 tokens > 200000 maximum", "ceiling", False),
        ('503: {"message":"The engine is currently overloaded."}', None, False),
        ('401: {"message":"Incorrect API key provided."}', None, True),
    ],
)
def test_a_failed_request_is_told_by_its_words(tmp_path, error, kind, login):
    (happened,) = items(tmp_path, (0, reply("I was about to", "error", errorMessage=error)))
    assert happened == Happened(happened.at, "api_error", error, login)
    assert kind_of(error) == (kind or "api_error")


@pytest.mark.parametrize(
    ("folder", "variables", "settings"),
    [
        (".pi/agent/sessions/--srv-my-shop--", {}, {}),
        ("other/sessions/--srv-my-shop--", {"PI_CODING_AGENT_DIR": "~/other"}, {}),
        ("all", {"PI_CODING_AGENT_SESSION_DIR": "~/all"}, {"sessionDir": "~/unused"}),
        ("all", {}, {"sessionDir": "~/all"}),
    ],
)
def test_only_the_sessions_of_the_processs_folder_are_candidates(tmp_path, monkeypatch, folder, variables, settings):
    for each in (folder, ".pi/agent"):
        (tmp_path / each).mkdir(parents=True, exist_ok=True)
    (tmp_path / ".pi/agent/settings.json").write_text(json.dumps(settings))
    for session, cwd in (("ours", "/srv/my-shop"), ("theirs", "/srv/my/shop")):
        (tmp_path / folder / f"{session}.jsonl").write_text(json.dumps({"type": "session", "id": session, "cwd": cwd}))
    process = AgentProcess(1, 0, "pi", "/srv/my-shop", ("pi",), None, (("HOME", str(tmp_path)), *variables.items()))
    assert [candidate.session for candidate in READER.candidates(process)] == ["ours"]
    for name, value in process.environment:
        monkeypatch.setenv(name, value)
    for project in (process.folder, None):
        assert {each.id for each in stored(project, 0)} == {"ours", "theirs"}


@pytest.mark.parametrize(("name", "ended"), [("killed", "killed"), ("quit", "quit"), ("slash-menu", None)])
def test_the_screen_tells_how_it_ended(name, ended):
    view = view_of(name)
    assert (view.recognised, view.ended) == (True, ended)


def test_pis_own_lines_under_an_error_are_no_work():
    assert view_of("slash-menu").blocks[-1].text.startswith("Error: 401")


@pytest.mark.parametrize(
    ("name", "kinds"), [("pi-decoys", []), ("pi-rate_limit", ["rate_limit", "api_error", "rate_limit"])]
)
def test_the_screen_alone_gives_each_episode_once(name, kinds):
    played = replay(FIXTURES / "recordings" / name / "stream.cast.gz", Config(), [])
    assert [episode.kind for episode in played.episodes] == kinds


def test_any_words_under_an_error_are_work():
    assert [block.role for block in view_of("recovered").blocks] == ["turn_end", "prose"]
