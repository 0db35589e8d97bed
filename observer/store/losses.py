"""Puts on record that a part of a ledger is gone, so that the operator and the agent both learn of it."""

from __future__ import annotations

import copy
import os

from observer.base.files import write_atomic
from observer.base.paths import ASIDE, digest
from observer.state.records import AgentState, Data, Fact, Row, fact_id, stamp

FOR_THE_AGENT = "A part of this agent's ledger was lost, so this handshake may lack something."


def report_losses(folder: str, state: AgentState, now: float, last_handshake: bytes = b"") -> Row:
    """Leaves a notice in `aside/`, and gives the row to record. That holds the whole state, which rows no longer do."""
    event = f"History is lost: {'; '.join(state.losses)}."
    notice = f"{event}\n".encode() + last_handshake
    write_atomic(os.path.join(folder, ASIDE, f"lost-rows-{digest(notice.decode('latin-1'))}"), notice)
    whole = copy.deepcopy(state)
    whole.reported_losses += whole.losses
    whole.losses = []
    row = Row(timestamp=stamp(now), event_code="ERROR", event=event, data=Data(restored=whole))
    if latest := state.latest():
        row.project = latest.project
        identity, turn = fact_id("context", FOR_THE_AGENT), latest.counters.turn
        row.data.add = [Fact(identity, "context", FOR_THE_AGENT, now, "observer", "screen", turn=turn)]
    return row
