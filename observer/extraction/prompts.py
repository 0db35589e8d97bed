"""Takes in a user's message: it starts a turn, joins the conversation, and may set the task or a rule."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from observer.base.ours import MARKER
from observer.extraction.classifier import Classifier, UserKind
from observer.extraction.draft import Draft
from observer.extraction.replies import passages_of
from observer.state.fact_kinds import FACT_KINDS, STEPS
from observer.state.records import Fact, Prompter
from observer.state.tags import CLOSING, Role
from observer.text.abridging import GAP, PLAIN_WEIGHT, RULE_WEIGHT, Passage, ends, restored, within, without_rules
from observer.text.pastes import SplitMessage, is_machine_line
from observer.text.sentences import is_question, pieces, sentences
from observer.text.words import clip, counted, one_line

STORED_PROMPT, STORED_PASTE, STORED_PLAN = 8000, 4000, 6000
LONGEST_MESSAGE = 200_000  # of a longer one, even the ledger has only the start and the end
LONGEST_TASK, LONGEST_PROPOSAL, LONGEST_GIST = 440, 400, 120
ALIKE = 0.6  # from here on, a message mostly says again what an earlier one said
WRAP_COLUMN = 60  # text that is wrapped at a fixed width has longer lines than this
PLAINLY = 0.55  # the least that a sentence must have to do with a rule to lift it
DURING = "said during the work on"
_WRAPPED = re.compile(r"(?:,|\b(?:a|an|the|and|or|to|of|in|for|with|that))$")
# What we deliver has no empty line, so what follows one is the user's again.
_OUR_TEXT = re.compile(rf"(?s)(?:{re.escape(MARKER)}|# Handshake: ).*?(?:\n\n|\Z)")
_LEAD_IN = re.compile(r"(?i)^(?:[-*•] |\d{1,2}[.)] |(?:and|but|also|btw|oh|so|ok|okay)\b,? )+")
# What a user changes when they replace a rule: whether it forbids or demands, or the figure in a limit.
_SETTING = re.compile(
    r"^(?:actually |from now on |please )*(?:never|always|don ?t|do not)? ?"
    r"|(?:(?<=under )|(?<=below )|(?<=over )|(?<=than )|(?<=most )|(?<=least ))\d+| instead$| from now on$"
)

Said = list[tuple[str, UserKind]]


def user_said(draft: Draft, text: str, interrupted: bool) -> None:
    if text.lstrip().startswith(MARKER):
        return
    classifier = draft.classifier
    message = classifier.split_message(_OUR_TEXT.sub("", text))
    said = [each for line in _logical_lines(classifier, message.own) for each in _kinds_in(classifier, line)]
    passages = _passages(draft, said, message)
    if not passages:
        return
    previous_closed = draft.counters.answered
    is_choice = bool(draft.of("offer")) and len(classifier.subject(text[:200])) <= 2 and not is_question(text)
    was_at_work = not interrupted and _is_at_work(draft)
    _start_turn(draft)
    kinds = _take_lasting(draft, said)
    only_states = not message.pasted and "statement" in kinds and not {"request", "decision"} & kinds
    is_aside = was_at_work and only_states
    if is_aside or (is_choice and only_states and len(kinds) == 1):  # such as "Postgres", after a question
        role: Role = "answer"
    else:
        role = "request" if message.pasted else _role_of(kinds)
    prompt = draft.message("prompt", passages, STORED_PROMPT, "user", role)
    if "".join(prompt.text.split()) != "".join(text.split()):
        prompt = replace(prompt, whole=draft.cleaned(ends(text, LONGEST_MESSAGE)))
    draft.put(prompt)
    draft.put(draft.message("paste", _pasted_passages(message.pasted), STORED_PASTE, "user"))
    if role != "remark":
        _set_task(draft, prompt, previous_closed, is_aside)


def plan_given(draft: Draft, text: str) -> None:
    """Takes in a plan as the task. The agent wrote it and the user only approved it, so it holds no rule."""
    _start_turn(draft)
    prompt = draft.message("prompt", passages_of(draft.classifier, text, outline=True), STORED_PLAN, "user", "plan")
    draft.put(replace(prompt, whole=draft.cleaned(ends(text, LONGEST_MESSAGE))))
    _set_task(draft, prompt, True)


def prompted(draft: Draft, by: Prompter) -> None:
    """Notes that something other than the user has set the agent to work. Its words are not kept, and it is no turn."""
    draft.counters.answered = False
    draft.counters.prompter = by


def user_answered(draft: Draft, question: str, answer: str) -> None:
    """Takes in an answer in a dialog as a decision. The agent wrote the options, so it is never a rule."""
    draft.retire(draft.of("offer"))
    decision = draft.fact("decision", answer, "user", "dialog", f'answering: "{clip(one_line(question), 160)}"')
    whole = draft.cleaned(answer) if decision.text.endswith(GAP) else ""
    draft.put(replace(decision, id=draft.fact("decision", f"{question} {answer}", "user").id, whole=whole))


def take_back(draft: Draft, facts: Sequence[Fact]) -> None:
    """Retires what was rewound or was never the user's. Edits and commits happened all the same."""
    said = [fact for fact in facts if FACT_KINDS[fact.kind].rewound and fact.source != "note"]
    turns = len({fact.turn for fact in said if fact.kind == "prompt"})
    draft.retire(fact for fact in said if fact.tag != "commit" and not (fact.kind == "rule" and fact.count > 1))
    draft.counters.turn -= turns
    draft.counters.session_turn = max(draft.counters.session_turn - turns, 0)
    if any(fact.kind == "task" for fact in said):
        for prompt in [each for each in draft.of("prompt") if each.tag not in ("", "remark")][-1:]:
            draft.put(_task_of(draft, prompt))


def request_in(prompt: Fact) -> str:
    """What a message asks, in a few sentences from its start."""
    passages = without_rules(restored(prompt.text, prompt.weights))
    return within([each._replace(weight=min(each.weight, PLAIN_WEIGHT)) for each in passages], LONGEST_TASK)


def _start_turn(draft: Draft) -> None:
    counters = draft.counters
    counters.turn += 1
    counters.session_turn += 1
    counters.answered = False
    counters.prompter = "user"
    draft.retire(draft.of("offer"))
    for kind, policy in FACT_KINDS.items():
        if policy.life is not None:
            draft.retire(fact for fact in draft.of(kind) if counters.turn - fact.turn > policy.life)
    draft.retire(fact for fact in draft.of("job") if fact.session != draft.session)


def _is_at_work(draft: Draft) -> bool:
    """Whether this session has begun on the newest request, and has not closed a turn since."""
    task, step = draft.newest("task"), draft.newest(*STEPS, "reply")
    if not (task and step) or draft.counters.answered or task.session != draft.session:
        return False
    return draft.open_since() < task.at <= step.at


def _kinds_in(classifier: Classifier, line: str) -> Said:
    said: Said = []
    for sentence in sentences(line):
        kind = classifier.user_kind(sentence)
        if kind == "rule" and (start := classifier.rule_start(sentence)):
            said += [(sentence[:start].strip(), "request"), (sentence[start:], "rule")]
        else:
            said.append((sentence, kind))
    return said


def _take_lasting(draft: Draft, said: Said) -> set[UserKind]:
    """Takes in rules and decisions, and returns the sentences' kinds. A permission that lifts no rule is a request."""
    kinds: set[UserKind] = set()
    for sentence, kind in said:
        if kind == "rule":
            _add_rule(draft, sentence)
        elif kind == "decision":
            draft.add("decision", sentence, "user")
        elif kind == "lifting" and not _lift_rule(draft, sentence):
            kind = "request"
        kinds.add(kind)
    return kinds


def _role_of(kinds: set[UserKind]) -> Role:
    if {"request", "decision", "statement"} & kinds:
        return "request"
    return "answer" if kinds - {"thanks"} == {"go-ahead"} else "remark"


def _set_task(draft: Draft, prompt: Fact, previous_closed: bool, is_aside: bool = False) -> None:
    """Makes the prompt the task. A short answer comes with the reply or the request that it refers to.

    An aside was typed while the agent worked, and asks for nothing that we know of. The request in hand stays with it.
    """
    asked = [fact for fact in draft.of("task", "note") if "task" in (fact.kind, fact.tag)]
    earlier = asked[-1] if asked else None
    answered = draft.newest("proposal")
    draft.retire(draft.of("task", "proposal"))
    if draft.of("task"):
        return  # a newer one is known
    draft.put(_task_of(draft, prompt))
    if prompt.tag != "answer":
        draft.retire(fact for fact in draft.of("pending") if fact.speaker == "agent")
        return
    reply = draft.newest("reply")
    if reply and earlier and earlier.at > reply.at:
        reply = None
    if previous_closed and reply and reply.tag in CLOSING and reply.turn == prompt.turn - 1:
        draft.put(replace(draft.fact("proposal", _end_of(reply), "agent"), at=reply.at))
        return
    if earlier and earlier.tag != "answer":  # a request that was cut off, or is still being worked on
        answered = replace(earlier, id=draft.fact("proposal", earlier.text, "user").id, kind="proposal", tag="")
    if answered:
        draft.put(replace(answered, detail=DURING if is_aside else ""))


def _task_of(draft: Draft, prompt: Fact) -> Fact:
    task = draft.fact("task", request_in(prompt), "user", prompt.tag)
    return replace(task, at=prompt.at, turn=prompt.turn, session=prompt.session)


def _end_of(reply: Fact) -> str:
    """The end of a reply and the start of each option in it, which is what a short message answers."""
    passages = restored(reply.text, reply.weights)
    weighted = []
    for place, passage in enumerate(passages):
        is_option = passage.text[:1].isdigit() and passage.starts_line
        weight = 30 if place == len(passages) - 1 else passage.weight + 6 * is_option + 6 * place // len(passages)
        weighted.append(passage._replace(weight=passage.weight and weight))
    return within(weighted, LONGEST_PROPOSAL)


def _logical_lines(classifier: Classifier, lines: list[str]) -> list[str]:
    """The lines, joined where a break in the middle of a sentence is only a wrap."""
    joined: list[str] = []
    for before, line in pairwise(["", *map(str.strip, lines)]):
        is_full = len(before) > WRAP_COLUMN and before[-1].isalnum()
        if line[0].islower() and (
            _WRAPPED.search(before[-10:]) or (is_full and classifier.user_kind(sentences(line)[0]) == "statement")
        ):
            joined[-1] += " " + line
        else:
            joined.append(line)
    return joined


def _passages(draft: Draft, said: Said, message: SplitMessage) -> list[Passage]:
    """A user's message as weighted passages.

    Words that come in turn after turn weigh little, so that they cannot crowd out what was said once.
    A request is used up when it is done. A statement may be a rule in words that we do not know, so it weighs more.
    """
    classifier = draft.classifier
    words = " ".join(sentence for sentence, _ in said)
    recent = [fact.text for fact in draft.of("prompt")[-20:]]
    is_stale = any(classifier.likeness(words, text) >= ALIKE for text in recent)
    known = frozenset().union(*map(classifier.subject, recent))
    passages = []
    for sentence, kind in said:
        for place, piece in enumerate(pieces(sentence)):
            weight, subject = classifier.user_weight(piece, kind), classifier.subject(piece)
            if len(subject - known) > max(len(subject) / 2, 1):
                if weight == PLAIN_WEIGHT:
                    weight += 2 if kind == "statement" and not is_question(sentence) else 1
            elif is_stale and weight < RULE_WEIGHT:
                weight = min((weight + 1) // 2, 3)
            passages.append(Passage(piece, weight, not place and sentence[0].isascii()))
    if message.pasted:
        passages.append(Passage(_paste_marker(classifier, message), PLAIN_WEIGHT, True))
    return passages


def _paste_marker(classifier: Classifier, message: SplitMessage) -> str:
    """What stands for a paste. That may be under Current task, so it quotes nothing like an order, except a title."""
    titled = any(line.startswith("#") for line in message.pasted[:3])
    gist = [clip(one_line(line), LONGEST_GIST) for line in message.gist]
    parts = [line for place, line in enumerate(gist) if (titled and not place) or not classifier.could_order(line)]
    size = counted(sum(bool(line.strip()) and not line.startswith("```") for line in message.pasted), "line")
    return f"[pasted: {size}: {' … '.join(parts)}]" if parts else f"[pasted: {size}]"


def _pasted_passages(lines: list[str]) -> list[Passage]:
    """A paste as passages. Its ends weigh most, and the last more than the first: that is where a person types."""
    parts = [part for line in lines if not line.startswith("```") for part in pieces(one_line(line))]
    passages = []
    for place, part in enumerate(parts):
        from_an_end = min(place + 1, len(parts) - 1 - place)
        weight = max(7 - from_an_end.bit_length(), 1) + (0 if is_machine_line(part) else 2)
        passages.append(Passage(part, weight, True))
    return passages


def _add_rule(draft: Draft, sentence: str) -> None:
    """Adds the user's sentence as a rule.

    A rule that is said again counts for more. One that differs only in its setting takes the older one's place.
    """
    rule = draft.fact("rule", _LEAD_IN.sub("", sentence), "user")
    about = _without_setting(rule.text)
    draft.retire(
        fact
        for fact in draft.of("rule")
        if fact.id != rule.id and fact.turn < rule.turn and _without_setting(fact.text) == about
    )
    draft.tally(rule)


def _lift_rule(draft: Draft, sentence: str) -> bool:
    """Retires the one rule that the sentence plainly lifts. If two fit as well, both stand."""
    earlier = [fact for fact in draft.of("rule") if fact.turn < draft.counters.turn]
    fits = [draft.classifier.lifts(sentence, fact.text) for fact in earlier]
    best = max(fits, default=0)
    if best < PLAINLY or fits.count(best) > 1:
        return False
    draft.retire([earlier[fits.index(best)]])
    return True


def _without_setting(rule: str) -> str:
    return _SETTING.sub("", " ".join(re.findall(r"\w+", rule.lower())))
