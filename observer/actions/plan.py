"""The launch plan: how to start an agent again exactly as it ran, or why that cannot be done. Pure.

`reboot`, `restore`, the fallback and their dry runs all go by it, and it is made before anything is ended.
"""

from __future__ import annotations

import glob
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from observer.actions.variables import lost_model_keys, missing_variables, parted_pairs, restored_variables
from observer.base.errors import BadUsage, Refused
from observer.base.lineage import program_places
from observer.base.ours import MARKER
from observer.config.schema import Command, Config, all_profiles
from observer.redaction.masking import redact
from observer.sources.command_lines import Word, is_one_off, names_in, words_of
from observer.sources.processes import SUCCEEDS
from observer.state.records import Origin
from observer.text.words import clip
from triggers.profile import LaunchSyntax, Profile

_MASK = re.compile(r"\[(?:redacted|purged)\b[^]]*]?", re.IGNORECASE)
_UNRECORDED = re.compile(r"/[\w:-]+(?: |$)|[@!]")  # prompts that a transcript may not show as they were given
_UNNAMED = re.compile(r"\w+:\[")  # a pipe or a socket, which has no path to open again
_OF_THE_OLD_PANE = ("OLDPWD", "_", "COLUMNS", "LINES", "TMBRIDGE", SUCCEEDS)


@dataclass(frozen=True)
class Conversation:
    """The session to resume, or the reason why there is none."""

    id: str = ""
    why_not: str = ""


@dataclass(frozen=True)
class LaunchEvidence:
    """All that a plan is made from."""

    name: str
    origin: Origin
    folder: str
    variables: Mapping[str, str]  # of its own process if that still runs, else of a new login
    running: bool = False
    first_prompts: Sequence[str] = ()  # of this run, as the transcript and the screen show it
    stands_in: bool = False  # its program has only taken over from another


@dataclass(frozen=True)
class Plan:
    """What to start, and where. Its words and variables may hold secrets."""

    program: str
    command: tuple[str, ...]
    folder: str
    variables: dict[str, str]
    resuming: tuple[str, ...] = ()  # the command that brings the conversation back too
    why_fresh: str = ""  # where one was wanted
    confined: tuple[str, ...] = ()  # what must hold the new process
    missing: list[str] = field(default_factory=list)  # variables that it had, and will not have
    setup: dict[str, str] = field(default_factory=dict)  # its priority, limits, umask and redirections


def launch_plan(
    evidence: LaunchEvidence, config: Config, program: str | None = None, conversation: Conversation | None = None
) -> Plan:
    """Makes the plan, or raises `Refused` with the config key to set. With `program`, that one takes the work over."""
    origin, profiles = evidence.origin, all_profiles(config)
    if program and program not in profiles:
        raise BadUsage(f"there is no program `{program}`; choose one of: {', '.join(config.profile_names)}")
    target = profiles.get(program or origin.program, profiles["generic"])
    own = _own_command(evidence, config, target, bool(program))
    key = f"commands.{target.name}" if program or evidence.stands_in else f"agents.{evidence.name}.command"
    try:
        if own:
            command, passes_arguments = _as_words(own), not isinstance(own, str)
        elif program:
            earlier = profiles.get(origin.program, profiles["generic"])
            command, passes_arguments = _in_its_place(origin, earlier, target, config), False
        else:
            command, passes_arguments = _as_it_ran(evidence, target, config)
        variables = _variables(evidence, bool(own), target.launch)
    except Refused as reason:
        raise Refused(f"{reason}; set `{key}` in config to say how it is started") from None
    resuming, why_fresh = _resuming(command, passes_arguments, target.launch, conversation)
    missing = [] if evidence.running else missing_variables(origin, variables)
    kept = Origin() if own else origin
    setup = {name: value for name, value in kept.setup if not _UNNAMED.match(value)}
    folder = setup.pop("folder", evidence.folder)
    if command[:1] != origin.wrapper[:1]:
        folder = evidence.folder
    variables["PWD"] = folder
    return Plan(target.name, command, folder, variables, resuming, why_fresh, kept.confined, missing, setup)


def fresh_arguments(arguments: Sequence[str], launch: LaunchSyntax, first_prompts: Sequence[str]) -> list[str]:
    """The arguments without the launch prompt, and without the flags that resume a session or choose a folder."""
    if not names_in(arguments, launch).isdisjoint(launch.attach):
        return list(arguments)
    words = list(words_of(arguments, launch))
    alone = [place for place, word in enumerate(words) if word.stands_alone]
    gone = {place for place, word in enumerate(words) if word.value_of in launch.drop}
    subcommand = words[alone[0]].text if alone else None
    if subcommand in launch.drop:
        gone.update(alone[:2])  # and the session that it names
    if subcommand and subcommand == launch.subcommand:
        alone = alone[1:]
    if launch.words == "folder":
        gone.update(place for place in alone if not words[place].doubtful)
    elif launch.words == "prompt":
        gone.update(_prompt_places(words, [place for place in alone if place not in gone], launch, first_prompts))
    kept = [text for place, word in enumerate(words) if place not in gone for text in _without_dropped(word, launch)]
    if launch.subcommand and subcommand != launch.subcommand:
        kept.insert(0, launch.subcommand)
    return kept[:-1] if kept[-1:] == ["--"] else kept


def _prompt_places(
    words: Sequence[Word], alone: Sequence[int], launch: LaunchSyntax, first_prompts: Sequence[str]
) -> list[int]:
    """The words that the first prompt shows, and those that can be nothing else."""
    certain = [place for place in alone if not words[place].doubtful]
    if _squashed(" ".join(words[place].text for place in alone)) in map(_squashed, first_prompts):
        return list(alone)
    shown = [place for place, word in enumerate(words) if not word.flags and _is_among(word, first_prompts)]
    if shown:
        place = max(shown, key=lambda place: (place in alone, place))
        if words[place].value_of in ("", *launch.drop) or " " in words[place].text:
            return [*certain, place]
        unsure = [place]  # the user may have typed "plan" after `--permission-mode plan`
    elif first_prompts:
        unsure = [place for place in alone if words[place].doubtful and _UNRECORDED.match(words[place].text)]
    else:
        unsure = [place for place in alone if place in certain or re.search(r" |^[/@!]", words[place].text)]
    if unsure:
        raise Refused(f'nothing shows whether "{clip(redact(words[unsure[0]].text), 40)}" was run as its first prompt')
    return certain


def _is_among(word: Word, prompts: Sequence[str]) -> bool:
    """Whether a word is one of the prompts. What is masked there may be anything, but never a flag's value."""
    text, is_loose = _squashed(word.text), word.stands_alone and " " in word.text
    for prompt in map(_squashed, prompts):
        pattern = "*".join(map(glob.escape, _MASK.split(prompt)))
        if prompt == text or (is_loose and fnmatchcase(text, pattern)):
            return True
    return text.startswith(MARKER)  # ours, which the ledger leaves out


def _squashed(text: str) -> str:
    return "".join(redact(text).split())


def _without_dropped(word: Word, launch: LaunchSyntax) -> list[str]:
    """What stays of a word without the dropped flags: of a cluster such as `-yc`, the others."""
    if not set(word.flags) & set(launch.drop):
        return [word.text]
    letters = "".join(flag[1:] for flag in word.flags if flag not in launch.drop)
    value = "" if word.flags[-1] in launch.drop else word.text[len(word.flags) + 1 :]
    return [f"-{letters}{value}"] if letters else []


def _own_command(evidence: LaunchEvidence, config: Config, target: Profile, changes_program: bool) -> Command | None:
    """The agent's `command`, if that runs this program. One that names no program is taken to run its usual one."""
    command = config.agent(evidence.name).command
    if not command:
        return None
    words = _split(command)
    named = [profile.name for profile in all_profiles(config).values() if _places_of(words, profile)]
    return command if target.name in named or not (named or changes_program or evidence.stands_in) else None


def _as_it_ran(evidence: LaunchEvidence, profile: Profile, config: Config) -> tuple[tuple[str, ...], bool]:
    """The command, and whether more arguments would reach the program."""
    origin = evidence.origin
    if evidence.stands_in and not origin.wrapper and (configured := config.commands.get(profile.name)):
        return _as_words(configured), not isinstance(configured, str)
    if not origin.command:
        raise Refused("its command line was not kept")
    if is_one_off(origin.command, profile):
        raise Refused("it is a one-off run, which would come back as an open session")
    _check_confinement(origin)
    start = _program_place(origin.command, profile) + 1
    arguments = list(origin.command[start:])
    fresh = fresh_arguments(arguments, profile.launch, evidence.first_prompts)
    lead, passed = origin.command[:start], len(arguments)
    if origin.wrapper:
        lead = _wrapper_alone(origin, profile)
        passed = len(origin.wrapper) - len(lead)
    added = arguments[: len(arguments) - passed]  # by the wrapper itself
    if fresh[: len(added)] != added:
        raise Refused("its wrapper gives it a prompt or a resume flag, which cannot be taken out")
    command = (*lead, *fresh[len(added) :])
    if any(map(_MASK.search, command)):
        raise Refused("a word of its command line may be a secret, and was not kept")
    return command, bool(passed or _places_of(lead[-1:], profile) or not origin.wrapper)


def _in_its_place(origin: Origin, earlier: Profile, target: Profile, config: Config) -> tuple[str, ...]:
    """Another program, inside the earlier one's wrapper."""
    configured = config.commands.get(target.name)
    command = _as_words(configured) if configured else (target.name,)
    if configured and not _places_of(_split(configured)[:1], target):
        return command  # it brings a wrapper of its own
    _check_confinement(origin)
    if not origin.wrapper:
        return command
    *lead, last = _wrapper_alone(origin, earlier)
    if not _places_of([last], earlier) or any(map(_MASK.search, lead)):
        raise Refused(
            f"it runs under `{clip(redact(shlex.join(origin.wrapper[:2])), 60)}`, in which no other program can be put"
        )
    return (*lead, *command)


def _wrapper_alone(origin: Origin, profile: Profile) -> tuple[str, ...]:
    """The wrapper's command, without the words that it has passed on to the program."""
    arguments = origin.command[_program_place(origin.command, profile) + 1 :]
    return origin.wrapper[: len(origin.wrapper) - _shared_ending(origin.wrapper[1:], arguments)]


def _check_confinement(origin: Origin) -> None:
    if origin.overwritten:
        raise Refused("its program has overwritten its command line, so its flags are not known")
    if origin.confined and not origin.wrapper:
        raise Refused(f"it runs confined ({', '.join(origin.confined)}), by a command that has left no trace")
    if any(_UNNAMED.match(value) for _, value in origin.setup):
        raise Refused("its output is piped into another command")


def _variables(evidence: LaunchEvidence, configured: bool, launch: LaunchSyntax) -> dict[str, str]:
    variables = dict(evidence.variables)
    if not evidence.running:
        variables = restored_variables(evidence.origin, evidence.variables)
        for pair in parted_pairs(evidence.origin, variables):
            if not configured:
                raise Refused(f"{' and '.join(pair)} belong together, and a new shell does not have them as they were")
            variables = {name: value for name, value in variables.items() if name not in pair}  # it must set both
        if not configured and (lost := lost_model_keys(evidence.origin, variables, launch.providers)):
            raise Refused(f"a new shell does not have {lost[0]} as it was")
    kept = {name: value for name, value in variables.items() if name not in _OF_THE_OLD_PANE}
    return kept | {"TMBRIDGE_AGENT": evidence.name}


def _resuming(
    command: tuple[str, ...], passes_arguments: bool, launch: LaunchSyntax, conversation: Conversation | None
) -> tuple[tuple[str, ...], str]:
    """The command that resumes the conversation, or why it starts fresh."""
    if not conversation:
        return (), ""
    if not launch.resume:
        return (), "its program has no resume"
    if not passes_arguments or not set(launch.attach).isdisjoint(command):
        return (), "its command takes no further arguments"
    if conversation.why_not:
        return (), conversation.why_not
    if "{id}" in launch.resume and (not conversation.id or conversation.id.startswith("-")):
        return (), "no conversation of its own is known"
    return (*command, *(word.replace("{id}", conversation.id) for word in launch.resume)), ""


def _program_place(command: Sequence[str], profile: Profile) -> int:
    return next((place for place in program_places(list(command)) if _places_of([command[place]], profile)), 0)


def _places_of(words: Sequence[str], profile: Profile) -> list[int]:
    return [place for place, word in enumerate(words) if profile.process and profile.process.search(word)]


def _shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = list(zip(reversed(first), reversed(second), strict=False))
    return next((count for count, (one, other) in enumerate(pairs) if one != other), len(pairs))


def _as_words(command: Command) -> tuple[str, ...]:
    return ("/bin/sh", "-c", command) if isinstance(command, str) else command


def _split(command: Command) -> Sequence[str]:
    if isinstance(command, str):
        with suppress(ValueError):
            return shlex.split(command)
        return command.split()
    return command
