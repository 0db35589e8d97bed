"""Works out a hook's answer from an agent's state. The daemon does this, and so does a hook that finds no daemon."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from observer.base.errors import Problem
from observer.base.lineage import process
from observer.base.ours import HANDOVER
from observer.delivery.hook.call import Call
from observer.delivery.hook.occasion import Arrival, capsule_before, capsule_compacted
from observer.delivery.hook.parts import in_parts
from observer.delivery.settings.changes import has_hook
from observer.delivery.settings.connector import SECOND_OPTION
from observer.handshake.quoting import safe
from observer.memory.handed_over import EARLIER, handed_on, handover_in, source_of
from observer.memory.lasting import LastingMemory, LastingMemoryCache
from observer.memory.left_work import left_work
from observer.memory.rules import rule_news, rules_shown
from observer.memory.warm_start import PART_SIZE, rules_for_others, warm_start
from observer.programs.registry import connectors
from observer.redaction.masking import redact
from observer.state.forgetting import without_purged
from observer.state.records import AgentState, Capsule, Data, Delivery, Occasion, Row, stamp
from observer.state.rows import delivery_row


@dataclass(frozen=True)
class Answer:
    """The text for each of an event's two hooks, and the row that records its delivery."""

    first: str
    second: str = ""
    row: Row | None = None


def arrival_of(call: Call, program: str, project: str, pid: int, started: float) -> Arrival:
    """A call, with what its program's connector knows."""
    connector = connectors().get(program)
    return Arrival(call, program, project, pid, started, bool(connector and connector.resumes_with_ours))


def answer_for(
    occasion: Occasion,
    state: AgentState,
    arrival: Arrival,
    cache: LastingMemoryCache,
    warnings: Sequence[Problem | str] = (),
) -> Answer:
    """Renders what an occasion calls for. It changes nothing: the caller records the row, if the answer arrives."""
    project = arrival.project
    now = time.time()
    lasting = cache.lasting(state.name, project)
    state = _as_the_caller_finds_it(occasion, state, arrival, now)
    left = brief = ""
    if occasion == "start":
        left = left_work(cache.home, state, project)
    elif occasion == "compaction" and state.cleared_at < arrival.started:
        left = _handed_and_unknown(state, arrival)
    elif occasion == "subagent":
        brief = _brief(state, arrival)

    def render(size: int) -> str:
        length = cache.config.handshake_size
        return warm_start(state, project, now, warnings, "", lasting, length, occasion, size, left, brief)

    if occasion in ("start", "new_work") and (handed := _handed_over(state, arrival)):
        # That is this session's delivery. It may lack the rules of the agent that the caller has inherited.
        lacking = {rule.id: rule for rule in state.capsule(project).of("rule") if safe(rule.text) not in handed}
        parts = [rules_for_others(Capsule(project, facts=lacking), LastingMemory(), cache.config.handshake_size)]
        occasion = "start"
        text = handed + parts[0]
    else:
        parts = in_parts(render) if occasion == "start" and _takes_two(arrival) else [render(PART_SIZE)]
        text = "".join(parts)
    if occasion == "subagent" or (occasion == "running" and not text):
        return Answer(text)
    row = _row_of(occasion, state, arrival, len(text), now)
    if occasion in ("running", "resume", "carry_on"):
        row.data.rules_given = rule_news(lasting.vault, lasting.rules, state.rules_given)[1]
    else:
        row.data.rules_given = rules_shown(lasting.rules, text)
    return Answer(parts[0], "".join(parts[1:]), row)


def _row_of(occasion: Occasion, state: AgentState, arrival: Arrival, size: int, now: float) -> Row:
    if occasion == "running":
        return Row(timestamp=stamp(now), event="Told it of a change to its standing rules.", data=Data())
    turn = state.capsule(arrival.project).counters.turn
    session = arrival.call.session[:200]
    return delivery_row(Delivery(now, "hook", size, arrival.pid, session, occasion, arrival.program, turn))


def rules_alone(call: Call, state: AgentState | None, cache: LastingMemoryCache) -> str:
    """The standing rules, for a run that is no agent of ours.

    `state` is that of the agent that started it, whose rules hold for it too. Nothing remembers such a run, so a
    program with no hook at its start gets the rules with each prompt.
    """
    if call.second or (call.only_rules and not call.subagent) or (call.recurring and not call.prompt):
        return ""
    state = state or AgentState("")
    return rules_for_others(
        state.capsule(call.project), cache.lasting(state.name, call.project), cache.config.handshake_size
    )


def _handed_over(state: AgentState, arrival: Arrival) -> str:
    """The first prompt that `tmbridge continue` gave the caller, while it is in the session that began with that."""
    call = arrival.call
    last = state.delivered
    if call.prompt.startswith(HANDOVER):
        whole = _first_prompt_of(arrival.pid)
        return whole if whole.startswith(call.prompt) else str(call.prompt)
    if call.source not in ("", "startup") or (last and last.pid == arrival.pid and last.session != call.session):
        return ""
    return _first_prompt_of(arrival.pid)


def _handed_and_unknown(state: AgentState, arrival: Arrival) -> str:
    """The task and the rules that `tmbridge continue` gave the caller, as far as its agent has not taken them in."""
    text = _first_prompt_of(arrival.pid)
    heard = {fact.session for fact in state.capsule(arrival.project).facts.values()}
    if (source := source_of(text)) and source[1] in heard:
        text = text.partition(EARLIER)[2]
    return handed_on(text, arrival.started, state.tombstones)


def _first_prompt_of(pid: int) -> str:
    found = process(pid) if pid else None
    return handover_in(found.command if found else ())


def _as_the_caller_finds_it(occasion: Occasion, state: AgentState, arrival: Arrival, now: float) -> AgentState:
    """The state with the loss that this call tells of, which the daemon may not have seen yet."""
    if occasion == "resume" and not (state.delivered and state.delivered.session == arrival.call.session):
        return replace(state, rules_given={})  # they were given to another conversation
    if occasion == "compaction":
        capsule = capsule_compacted(state, arrival, now)
    elif occasion in ("start", "new_work", "carry_on"):
        capsule = capsule_before(state, arrival, now)
    else:
        return state
    return replace(state, capsules=state.capsules | {arrival.project: capsule})


def _takes_two(arrival: Arrival) -> bool:
    """Whether the program runs a second hook, for the rest of a long warm start."""
    if arrival.call.second:
        return True
    connector = connectors().get(arrival.program)
    return bool(connector and not arrival.call.recurring and has_hook(connector, SECOND_OPTION))


def _brief(state: AgentState, arrival: Arrival) -> str:
    """What a subagent was asked, if it has compacted that away."""
    call = arrival.call
    connector = connectors().get(arrival.program)
    if not (call.source == "compact" or call.recurring) or not (connector and connector.subagent_brief):
        return ""
    return without_purged(redact(connector.subagent_brief(call.transcript, call.subagent)), state.tombstones)
