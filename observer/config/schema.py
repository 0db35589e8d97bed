"""Every config key, with its type, default and description."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from observer.base.errors import BadUsage
from observer.base.project import is_inside
from observer.config.installed import plugin_profiles
from observer.config.matching import key_for
from triggers.kinds import TRIGGERS, Kind
from triggers.pattern import Pattern
from triggers.profile import BUILT_IN, Profile, Rule, Strict, built_in

HANDSHAKE_SIZE = 16_000
Name = Annotated[str, Meta(min_length=1, max_length=200)]
Seconds = Annotated[float, Meta(gt=0)]
Command = str | tuple[str, ...]  # a string goes to the shell, and a list does not
MemoryType = Literal["user", "feedback", "project", "reference"]
Count = Annotated[int, Meta(ge=1)]


def about(description: str) -> Meta:
    """A key's description, which `config init` writes above it."""
    return Meta(description=description)


class Ignore(Strict, frozen=True, kw_only=True):
    """What is never watched."""

    sessions: Annotated[tuple[str, ...], about("Names or globs of tmux sessions that are never watched.")] = ()
    folders: Annotated[tuple[str, ...], about("Folders or globs under which no agent is watched.")] = ()

    def covers_session(self, session: str) -> bool:
        return any(session == name or fnmatchcase(session, name) for name in self.sessions)

    def covers_folder(self, folder: str) -> bool:
        patterns = [os.path.expanduser(pattern).rstrip("/") for pattern in self.folders]
        return any(
            is_inside(folder, os.path.realpath(pattern))
            or fnmatchcase(folder, pattern)
            or fnmatchcase(folder, pattern + "/*")
            for pattern in patterns
        )


class AgentSettings(Strict, frozen=True, kw_only=True):
    """The settings of one agent, or of all that a glob matches."""

    target: Annotated[Name | None, about("The session or pane whose agent gets this name.")] = None
    profile: Annotated[str | None, about("Its profile, where the process and the screen do not tell.")] = None
    handshake: Annotated[Name | None, about("A file of yours that also gets its handshake.")] = None
    turn_limit: Annotated[Count | None, about("Replaces the general `turn_limit`.")] = None
    command: Annotated[Command | None, about("What `reboot` starts in its pane. None: what was running.")] = None
    reboot: Annotated[Command | None, about("Run by `reboot` outside the pane instead, to remake the session.")] = None
    reanchor: Annotated[bool, about("Type a pointer after a compaction that no hook followed.")] = False
    resume: Annotated[bool, about("Tell it to carry on once a limit has reset, or after a 5xx.")] = False
    nudge: Annotated[bool, about("Tell it to carry on when it has announced a step and stopped.")] = False
    fallback: Annotated[str | None, about("The program that takes the work over when a limit has stopped it.")] = None
    fallback_after: Annotated[Seconds, about("Only if the limit's reset is more than these seconds away.")] = 1800
    fallback_return: Annotated[bool, about("Go back to the first program once its limit has reset.")] = True
    max_actions: Annotated[int, Meta(ge=1, le=20, description="The most acts of each kind that it gets in a day.")] = 6
    backoff: Annotated[float, Meta(gt=0, description="Seconds before a second try. It doubles each time.")] = 60
    reads: Annotated[tuple[Name, ...] | None, about("Replaces the general `reads`.")] = None


class Receiver(Strict, frozen=True, kw_only=True):
    """One entry of `notify`: who is told, and of what."""

    kinds: tuple[Literal[Kind, "asked", "finished", "quota"], ...] = TRIGGERS
    agents: tuple[Name, ...] = ()
    tmux: bool = False
    command: Command | None = None
    timeout: Seconds = 180

    def __post_init__(self) -> None:
        if not (self.tmux or self.command):
            raise ValueError("a notification needs `tmux: true` or a command")


class Probe(Strict, frozen=True, kw_only=True):
    """A check of something that the work depends on."""

    name: Name
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    host: str = "localhost"
    process: Name | None = None
    file: str | None = None
    max_age: Seconds | None = None
    command: Command | None = None
    every: Seconds = 30
    timeout: Seconds = 5
    agents: tuple[Name, ...] = ()

    def __post_init__(self) -> None:
        if not (self.port or self.process or self.file or self.command):
            raise ValueError("a probe needs one of port, process, file or command")


class SecondReader(Strict, frozen=True, kw_only=True):
    """A command that reads the conversation beside our own extraction."""

    command: Annotated[Command | None, about("Gets the recent conversation at a trigger, and answers in JSON.")] = None
    timeout: Annotated[Seconds, about("Seconds after which it is ended.")] = 60


class VaultSettings(Strict, frozen=True, kw_only=True):
    """Who may write shared memory, and when it is reviewed."""

    owners: Annotated[dict[MemoryType, Name], about("By type, the one agent that may write shared memory.")] = {}
    aliases: Annotated[dict[Name, Name], about("Other names for namespaces, such as `shop: 'project:~/shop'`.")] = {}
    review_after: Annotated[int, Meta(ge=1, le=36500, description="Days after which a new memory needs a check.")] = 180

    def review_at(self, now: float) -> float:
        return now + self.review_after * 86400


class RecallSettings(Strict, frozen=True, kw_only=True):
    """How `recall` searches."""

    meaning: Annotated[bool, about("Also search by meaning, if the `fastembed` extra is installed.")] = True
    model_folder: Annotated[Name | None, about("A local copy of the model. None: it is downloaded once.")] = None


class Config(Strict, frozen=True, kw_only=True):
    """The whole config file."""

    version: Annotated[Literal[1], about("The format of this file.")] = 1
    targets: Annotated[tuple[Name, ...], about("Session names, globs or panes (`-t`). None: find every agent.")] = ()
    sockets: Annotated[tuple[Name, ...], about("Paths of tmux sockets (`-S`). None: the default server.")] = ()
    socket_names: Annotated[tuple[Name, ...], about("Names of tmux sockets (`-L`).")] = ()
    name: Annotated[Name | None, about("The name of the one target's agent (`--name`).")] = None
    profile: Annotated[str | None, about("The profile for every watched pane (`--profile`).")] = None
    handshake: Annotated[Name | None, about("A file of yours for the one target's handshake (`--handshake`).")] = None
    handshake_size: Annotated[
        int, Meta(ge=2000, le=HANDSHAKE_SIZE, description="The most characters in a handshake.")
    ] = HANDSHAKE_SIZE
    interval: Annotated[float, Meta(ge=0.1, le=3600, description="Seconds between polls (`--interval`).")] = 2.0
    tmux: Annotated[Name, about("The tmux program. It must suit the server's version.")] = "tmux"
    restore_on_start: Annotated[bool, about("Run `restore` when the daemon starts.")] = False
    turn_limit: Annotated[Count | None, about("Raise a ceiling at 90% of this many prompts in one session.")] = None
    compaction_limit: Annotated[float, Meta(gt=0, description="Seconds after which a compaction counts as hung.")] = 300
    stall_after: Annotated[Seconds, about("Seconds after which a busy agent with no sign of life is stalled.")] = 900
    ignore: Ignore = field(default_factory=Ignore)
    ignore_prompts: Annotated[tuple[Pattern, ...], about("Patterns of prompts that are not the user's requests.")] = ()
    secrets: Annotated[tuple[Pattern, ...], about("Patterns of more secrets to redact.")] = ()
    cues: Annotated[dict[str, tuple[Name, ...]], about("More cue phrases for extraction, by the cue's name.")] = {}
    patterns: Annotated[dict[str, tuple[Rule, ...]], about("More rules by profile, tried before its own.")] = {}
    profiles: Annotated[tuple[Profile, ...], about("Whole profiles. One with a built-in name replaces it.")] = ()
    probes: Annotated[tuple[Probe, ...], about("Checks whose failures the handshake reports.")] = ()
    notify: Annotated[tuple[Receiver, ...], about("Who is told of which episodes.")] = ()
    commands: Annotated[dict[Name, Command], about("How `reboot --as` starts each program. Default: its name.")] = {}
    protected: Annotated[tuple[Name, ...], about("Globs, from a project's root, of files that need a claim.")] = ()
    boards: Annotated[tuple[Name, ...], about("Markdown boards, from a project's root, that say what is done.")] = ()
    reads: Annotated[tuple[Name, ...], about("The namespaces that an agent may read besides its own.")] = (
        "global",
        "project",
    )
    vault: VaultSettings = field(default_factory=VaultSettings)
    recall: RecallSettings = field(default_factory=RecallSettings)
    second_reader: SecondReader = field(default_factory=SecondReader)
    agents: Annotated[dict[Name, AgentSettings], about("Settings by an agent's name, or by a glob such as '*'.")] = {}

    @property
    def profile_names(self) -> list[str]:
        return list(dict.fromkeys([*(profile.name for profile in self.profiles), *BUILT_IN, *plugin_profiles()]))

    def agent(self, name: str) -> AgentSettings:
        return self.agents.get(key_for(name, self.agents) or name) or AgentSettings()


def profile_named(config: Config, name: str) -> Profile:
    """A profile as the config has it: the user's own, a plug-in's or a shipped one, with the user's rules first."""
    if name not in config.profile_names:
        raise BadUsage(f"there is no profile `{name}`; choose one of: {', '.join(config.profile_names)}")
    profile = next((own for own in config.profiles if own.name == name), None)
    profile = profile or plugin_profiles().get(name) or built_in(name)
    return msgspec.structs.replace(profile, rules=config.patterns.get(name, ()) + profile.rules)


def all_profiles(config: Config) -> dict[str, Profile]:
    return {name: profile_named(config, name) for name in config.profile_names}
