"""The handshake's second line: how the last session ended, and whether its task is still to be worked on."""

from __future__ import annotations

from observer.handshake.quoting import safe
from observer.state.records import Capsule, Reason
from triggers.kinds import EPISODE_KINDS

IDLE_AFTER = 3 * 86400
_ADVICE = "Observed from outside: verify before you rely on it."


def second_line(capsule: Capsule, now: float) -> str:
    reason = current_reason(capsule)
    ending = f"{_what_happened(reason)}{_which_turn(capsule)}."
    return " ".join(filter(None, (ending, _loop(capsule, reason), _advice_on_task(capsule, reason, now), _ADVICE)))


def current_reason(capsule: Capsule) -> Reason | None:
    """The latest loss of context, unless the work has gone on since."""
    reason = capsule.reason
    if reason and EPISODE_KINDS[reason.kind].holds_work:
        return reason if reason.until is None else None
    return reason if reason and reason.turn == capsule.counters.turn else None


def is_previous_work(capsule: Capsule, now: float) -> bool:
    """Whether the user has put the work aside: by a clear or a quit at the end of a turn, or by three idle days."""
    reason, task = current_reason(capsule), capsule.newest("task")
    if now - capsule.updated >= IDLE_AFTER:
        return True
    put_aside = reason and reason.deliberate and not reason.after and not (task and task.at > reason.at)
    return bool(put_aside and capsule.counters.answered)


def _loop(capsule: Capsule, reason: Reason | None) -> str:
    """The loop that goes on, or that the session's end cut off."""
    loop = capsule.loop
    if not loop or not (loop.until is None or (reason and abs(loop.until - reason.at) < 1)):
        return ""
    return f"It was going round in a loop ({safe(loop.text)}): try another way."


def _advice_on_task(capsule: Capsule, reason: Reason | None, now: float) -> str:
    if not capsule.of("task"):
        return ""
    if now - capsule.updated >= IDLE_AFTER:
        return f"Idle for {int((now - capsule.updated) // 86400)} days: this is previous work; resume it only if asked."
    if is_previous_work(capsule, now):
        return "This is previous work; resume it only if asked."
    if _is_finished(capsule) and not (reason and (reason.after or EPISODE_KINDS[reason.kind].holds_work)):
        return "The agent reported the work finished, with nothing left open: do not repeat it."
    return ""


def _is_finished(capsule: Capsule) -> bool:
    """Whether the last thing said is a plain report that all is done, and nothing that we know speaks against it."""
    last = capsule.of("reply", "task")[-1]
    return (
        last.tag == "finished"
        and capsule.counters.answered
        and not capsule.of("pending", "todo", "offer", "job")
        and not any(check.tag == "failed" and check.turn == last.turn for check in capsule.of("check"))
    )


def _which_turn(capsule: Capsule) -> str:
    counters = capsule.counters
    if not counters.turn:
        return ""
    if not capsule.of("prompt", "task"):
        return f" (turn {counters.turn})"  # from a screen whose speakers are unknown, so its end is too
    if counters.answered:
        return f", after turn {counters.turn}"
    return f", in the middle of turn {counters.turn}"


def _what_happened(reason: Reason | None) -> str:
    if not reason:
        return "State of the latest session"
    if reason.failed:
        return "A compaction failed"
    if reason.kind == "compaction":
        return "The context was compacted" if reason.until else "A compaction began"
    if trigger := EPISODE_KINDS[reason.kind].trigger:
        return f"Last session reached {trigger}"
    if reason.after:
        return f"Last session ended {'after' if reason.after == 'compaction' else 'at'} {EPISODE_KINDS[reason.after].trigger}"
    if reason.rebooted:
        return "Last session was ended by a reboot"
    if reason.kind == "reset":
        return "Last session was cleared"
    return "Last session was quit" if reason.deliberate else "Last session ended without warning"
