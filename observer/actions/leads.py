"""What we tell an agent when we type to it, before the pointer to its handshake. Pure."""

from __future__ import annotations

from observer.state.records import AgentState
from observer.text.abridging import ends
from observer.text.words import clip, one_line

AFTER_COMPACTION = "Your context was compacted."
AFTER_LIMIT = "The limit should be over: carry on where you stopped."
AFTER_SERVER_FAULT = "The server's error may be over: carry on where you stopped."


def lead_after_restart(carry_on: bool) -> str:
    return "You were restarted." + (" Carry on with the current task." if carry_on else " Wait for the user.")


def lead_after_return(state: AgentState) -> str:
    """Its own conversation ends where it stopped, so it is told what the stand-in has done since."""
    if not (state.handover and state.seat):
        return lead_after_restart(True)
    capsule = state.capsule(state.seat.project)
    since = [fact for fact in capsule.of("task", "file", "done", "reply") if fact.at > state.handover.at]
    told = {
        "The user asked it": [f'"{clip(fact.text, 200)}"' for fact in since if fact.kind == "task"],
        "It edited": [clip(fact.text, 60) for fact in since if fact.kind == "file"][-6:],
        "It finished": [f'"{clip(fact.text, 60)}"' for fact in since if fact.kind == "done"][-3:],
        "It said last": [f'"{ends(one_line(fact.text), 300)}"' for fact in since if fact.kind == "reply"][-1:],
    }
    facts = " ".join(f"{label}: {', '.join(items)}." for label, items in told.items() if items)
    return (
        f"While you were away, {state.seat.runs} carried your work on. {facts or 'It did nothing that we saw.'}"
        " Do not do that again; carry on with whatever is left."
    )
