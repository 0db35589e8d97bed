"""The rows that record an agent's move to another folder. Pure.

In another project the conversation goes on, so its work goes along. What describes a checkout stays there.
"""

from __future__ import annotations

import msgspec

from observer.state.fact_kinds import FACT_KINDS
from observer.state.records import AgentState, Data, Fact, Row, Seat, stamp

_NOTES_ON_THE_WORK = ("state", "open", "next")
JUST_AFTER = 0.01  # seconds


def move_rows(state: AgentState, seat: Seat, now: float) -> list[Row]:
    """`seat` is the state's own, with the new folder and project."""
    assert state.seat is not None
    left, entered = state.capsule(state.seat.project), state.capsule(seat.project)
    arrival = Row(timestamp=stamp(now), event=f"Works in {seat.folder} now.", data=Data(seat=seat))
    if left.project == entered.project:
        return [arrival]
    if not (left.counters.session_turn or left.session == seat.session):
        # It moved as it started, so what is known of the first folder is an earlier run's.
        arrival.data.counters = msgspec.structs.replace(entered.counters, session_turn=0)
        return [arrival]
    carried = [fact for fact in left.facts.values() if FACT_KINDS[fact.kind].move != "stays"]
    arrival.timestamp = stamp(max(now, left.updated) + JUST_AFTER)  # so that the new project is the latest
    arrival.data.add = carried
    arrival.data.retire = [fact.id for fact in entered.facts.values() if _is_superseded(fact, seat.session)]
    arrival.data.counters = msgspec.structs.replace(left.counters)
    arrival.data.transcript = state.transcripts.get(left.project)
    departure = Row(
        timestamp=stamp(now),
        event=f"The work goes on in {seat.folder}.",
        project=left.project,
        data=Data(retire=[fact.id for fact in carried if not _holds_in_both(fact)]),
    )
    return [departure, arrival]


def _holds_in_both(fact: Fact) -> bool:
    if fact.kind == "note":
        return fact.tag not in _NOTES_ON_THE_WORK
    return FACT_KINDS[fact.kind].move == "both"


def _is_superseded(fact: Fact, session: str) -> bool:
    """Older work gives way, as does this session's own copy of a rule, which it may have withdrawn since."""
    if FACT_KINDS[fact.kind].move == "stays" or fact.kind == "note":
        return False
    return fact.session == session or not _holds_in_both(fact)
