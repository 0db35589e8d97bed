"""A conversation that a real program resumes or forks stands once in the handshake."""

import re
import time

import pytest

from programs import Aider, Claude, Codex, Gemini, OpenCode
from programs.copilot import Copilot
from programs.goose import Goose
from programs.pi import Pi
from programs.qwen import Qwen
from story import RULE, TASK, give_rule_and_task

COMMANDS = [
    (Aider, "aider --restore-chat-history"),
    (Claude, "claude --continue"),
    (Claude, "claude --continue --fork-session"),
    (Codex, "codex resume --last"),
    (Codex, "codex fork --last"),
    (Copilot, "copilot --continue"),
    (Gemini, "gemini --resume latest"),
    (Goose, "goose session --resume"),
    (Goose, "goose session --resume --fork"),
    (OpenCode, "opencode --continue"),
    (OpenCode, "opencode --continue --fork"),
    (Pi, "pi --continue"),
    (Qwen, "qwen --continue"),
    (Qwen, "qwen --continue --fork-session"),
]


@pytest.mark.parametrize(("program", "command"), COMMANDS, ids=[command for _, command in COMMANDS])
def test_old_prompts_are_not_taken_for_new_ones(desk, program, command):
    agent = program(desk)
    desk.open()
    agent.start()
    give_rule_and_task(agent)
    desk.kill()
    desk.say(command)
    agent.wait_started()
    agent.turn("Now add the download button.")
    desk.until(lambda: 'download button."' in desk.tmbridge("kindle", "shop"), "the new prompt")
    time.sleep(5)  # for the transcript to be bound and read
    text = desk.tmbridge("kindle", "shop")
    assert [len(re.findall(rf'\d\. User: "{words}', text)) for words in (RULE, TASK)] == [1, 1], text
    assert "after turn 5" in text, text
