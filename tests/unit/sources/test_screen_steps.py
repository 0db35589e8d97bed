"""The tool calls that a screen shows."""

from dataclasses import astuple

import pytest
from samples import FIXTURES, load

from observer.extraction import observations as seen
from observer.sources.screen import observations_in
from triggers.detector import Detector
from triggers.profile import built_in

CART, RUNNING = ("FileRead", "shop/cart.py", None), ("ToolStarted", "make test", "")


def steps(sample):
    profile = built_in(sample.partition("/")[0])
    look = Detector(profile).look(load(FIXTURES / "screens" / f"{sample}.txt").screen, 0.0, last=True)
    found = observations_in(look.finished, profile.actions, 0)
    return [(type(item).__name__, *astuple(item)[1:]) for item in found if isinstance(item, seen.ToolCall)]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (
            "claude",
            [
                CART,
                ("ToolUsed", "Read", "no.py", True),
                ("ToolUsed", "Web Search", '"vat rates"', False),
                ("ToolUsed", "Searched", "for 1 pattern", False),
                RUNNING,
            ],
        ),
        (
            "gemini",
            [
                CART,
                ("ToolUsed", "ReadFile", "no.py", True),
                ("ToolUsed", "SearchText", "'vat' within shop", False),
                RUNNING,
            ],
        ),
        (
            "qwen",
            [
                CART,
                ("FileRead", "shop/vat.py", None),
                ("ToolUsed", "Read", "no.py", True),
                ("ToolUsed", "Grep", "'vat' in shop", False),
                RUNNING,
            ],
        ),
        (
            "copilot",
            [
                CART,
                ("ToolUsed", "Read", "no.py Path does not exist", True),
                ("ToolUsed", "Search", '"vat" 1 file found', False),
            ],
        ),
    ],
)
def test_each_call_of_the_agents_is_a_step_and_the_users_own_command_is_none(program, expected):
    assert steps(f"{program}/calls") == expected


def test_folded_thinking_is_no_call():
    samples = [path for path in FIXTURES.glob("screens/qwen/*.txt") if "Thinking about the" in path.read_text()]
    assert samples
    assert "Thinking" not in str([steps(f"qwen/{path.stem}") for path in samples])
