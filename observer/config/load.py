"""Reads and checks the config. An error names the file, the line and the fix."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import msgspec
import yaml

from observer.base.errors import BadUsage
from observer.base.paths import default_config
from observer.config import matching
from observer.config.matching import OF_ONE_AGENT, with_inherited
from observer.config.schema import AgentSettings, Config, MemoryType
from observer.redaction.masking import use_patterns
from triggers.pattern import Pattern, UserPattern
from triggers.profile import patterns_in

SIZE_LIMIT = 1 << 20
MOST_VALUES = 20_000
DEEPEST = 50
KeyPath = list[str | int]
_GROUPS = {"layout.input": "text", "layout.overlay": "text", "actions.todo": "text", "actions.edit": "path"}
_FLAGS = {"targets": "--target", "sockets": "-S", "socket_names": "-L"}


def config_path(chosen: str | Path | None) -> Path:
    return Path(chosen or default_config()).expanduser().absolute()


def load_config(chosen: str | Path | None = None, flags: dict[str, Any] | None = None) -> Config:
    """Reads the chosen config, or else the default one. With no file, the defaults hold.

    `flags` are the command line's values, which replace the file's. A config that loads sets the secret patterns of
    the whole process.
    """
    path = config_path(chosen)
    flags = flags or {}
    written, document = _parse(path) if chosen or path.exists() else ({}, None)
    data = {**_without_blanks(written), **flags}
    try:
        config = msgspec.convert(data, Config, strict=False, dec_hook=_pattern)
        fault = next(_faults(config), None)
    except msgspec.ValidationError as error:
        fault = _explained(str(error), data)
    if fault is None:
        use_patterns(pattern.search for pattern in config.secrets)
        return _with_inherited_settings(config, written.get("agents") or {})
    place, message = fault
    if place and place[0] in flags:
        raise BadUsage(f"{_FLAGS.get(str(place[0]), f'--{place[0]}')}: {message}")
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
    raise BadUsage(f"{path}:{_line_of(document, place)}: {key}: {message}")


def _with_inherited_settings(config: Config, written: dict[Any, Any]) -> Config:
    """The config with each agent's entry laid over those of the globs that cover it.

    It works on the entries as `written`, since only they tell a default from a value that overrides a glob's.
    """
    entries = with_inherited({key: entry for key, entry in written.items() if entry is not None})
    agents = msgspec.convert(_without_blanks(entries), dict[str, AgentSettings], strict=False)
    return msgspec.structs.replace(config, agents=agents)


def _parse(path: Path) -> tuple[dict[str, Any], yaml.Node | None]:
    try:
        if path.stat().st_size > SIZE_LIMIT:
            raise BadUsage(f"{path}: a config may be at most 1 MB; is this the right file?")
        if not (document := yaml.compose(path.read_bytes(), yaml.SafeLoader)):
            return {}, None
        for node in _collections(path, document):
            _refuse_doubled_keys(path, node)
            _keep_names_as_written(node)
        data = yaml.SafeLoader("").construct_document(document)
    except OSError as error:
        raise BadUsage(f"{path}: {error.strerror}; `tmbridge config init` writes a config") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "indent with spaces, and put patterns and globs in single quotes"
        raise BadUsage(f"{path}:{line}: not valid YAML: {error.problem}; {fix}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise BadUsage(f"{path}: not readable as YAML ({str(error).splitlines()[0]}); save it as UTF-8") from None
    if not isinstance(data, dict | None):
        raise BadUsage(f"{path}:1: a config is a list of `key: value` lines; see `tmbridge config init`")
    return data or {}, document


def _collections(path: Path, document: yaml.Node) -> Iterator[yaml.Node]:
    """Each list and mapping of a document as its aliases expand it. A document that is endless or huge is refused."""
    waiting: list[tuple[yaml.Node, tuple[yaml.Node, ...]]] = [(document, ())]
    count = 0
    while waiting:
        node, parents = waiting.pop()
        if not isinstance(node, yaml.CollectionNode):
            continue
        where = f"{path}:{node.start_mark.line + 1}"
        if node in parents:
            raise BadUsage(f"{where}: an alias refers to the value that holds it; write the value out")
        if len(parents) > DEEPEST:
            raise BadUsage(f"{where}: values are nested over {DEEPEST} deep; is this the right file?")
        count += len(node.value)
        if count > MOST_VALUES:
            raise BadUsage(f"{where}: over {MOST_VALUES:,} values once aliases are expanded; use fewer")
        children = itertools.chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        waiting += [(child, (*parents, node)) for child in children]
        yield node


def _refuse_doubled_keys(path: Path, node: yaml.Node) -> None:
    """Raises if a mapping has a key twice, since YAML would drop the first without a word."""
    if not isinstance(node, yaml.MappingNode):
        return
    seen = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in seen:
                raise BadUsage(f"{path}:{key.start_mark.line + 1}: {key.value}: this key stands twice; merge the two")
            seen.add(key.value)


def _keep_names_as_written(node: yaml.Node) -> None:
    """Makes text of each key and list item. YAML would read the pane `1:0` as 60, and the agent `007` as 7."""
    names = [key for key, _ in node.value] if isinstance(node, yaml.MappingNode) else node.value
    for name in names:
        if isinstance(name, yaml.ScalarNode) and name.value not in ("", "<<"):
            name.tag = yaml.SafeLoader.DEFAULT_SCALAR_TAG


def _without_blanks(data: Any) -> Any:
    """The data without the keys that have nothing after them, as when their items are commented out."""
    if isinstance(data, dict):
        return {str(key): _without_blanks(value) for key, value in data.items() if value is not None}
    if isinstance(data, list):
        return [_without_blanks(item) for item in data]
    return data


def _pattern(kind: type, source: object) -> Pattern:
    if not isinstance(source, str):
        raise TypeError("a pattern is text; put it in single quotes")
    return UserPattern(source)


def _explained(error: str, data: dict[str, Any]) -> tuple[KeyPath, str]:
    """The place of a validation error in the config, and its message in a user's words."""
    message, _, path = error.partition(" - at `")
    if path.startswith("key` in"):
        types = f"; the types are: {', '.join(get_args(MemoryType))}" if "owners" in path else ""
        return list(re.findall(r"\.(\w+)", path)), f"a key is not valid ({message}){types}"
    place: KeyPath = []
    value: Any = data
    shape: Any = msgspec.inspect.type_info(Config)
    for key, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", path):
        step = _faulty_key(value, place) if index == "..." else key or int(index)
        place.append(step)
        value = value[step]
        shape = _inner(shape, step)
    shape = _bare(shape)
    if unknown := re.search(r"unknown field `(.*)`", message):
        known = [field.encode_name for field in shape.fields]
        close = difflib.get_close_matches(unknown[1], known, 1)
        fix = f"did you mean `{close[0]}`?" if close else f"the keys here are: {', '.join(known)}"
        return [*place, unknown[1]], f"unknown key; {fix}"
    if isinstance(shape, msgspec.inspect.LiteralType):
        return place, f"`{value}` is not known to this release; choose one of: {', '.join(map(str, shape.values))}"
    if "Expected `array`" in message:
        return place, f"this key takes a list; write [{value}]"
    if message.startswith("Expected `str"):
        message += "; put it in quotes"
    return place, message[0].lower() + message[1:]


def _faulty_key(mapping: dict[str, Any], place: KeyPath) -> str:
    """The key of a mapping whose value is wrong. msgspec does not name it, so each is tried alone."""
    for key, value in mapping.items():
        try:
            alone: Any = {key: value}
            for step in reversed(place):
                alone = {step: alone}
            msgspec.convert(alone, Config, strict=False, dec_hook=_pattern)
        except msgspec.ValidationError:
            return key
    return next(iter(mapping))


def _bare(shape: Any) -> Any:
    while isinstance(shape, msgspec.inspect.Metadata | msgspec.inspect.UnionType):
        shape = shape.type if isinstance(shape, msgspec.inspect.Metadata) else shape.types[0]
    return shape


def _inner(shape: Any, step: str | int) -> Any:
    shape = _bare(shape)
    if isinstance(shape, msgspec.inspect.StructType):
        return next(field.type for field in shape.fields if field.encode_name == step)
    return shape.value_type if isinstance(shape, msgspec.inspect.DictType) else shape.item_type


def _line_of(node: yaml.Node | None, place: KeyPath) -> int:
    line = 0
    for step in place:
        if isinstance(node, yaml.MappingNode):
            key, node = next(((k, v) for k, v in node.value if k.value == step), (None, None))
            line = key.start_mark.line if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line if node else line
    return line + 1


def _faults(config: Config) -> Iterator[tuple[KeyPath, str]]:
    """What is wrong with a config whose types are right, each with its place."""
    yield from _unknown_profiles(config)
    yield from _bad_targets(config)
    yield from _bad_globs(config)
    yield from _bad_patterns(config)


def _bad_globs(config: Config) -> Iterator[tuple[KeyPath, str]]:
    for name, agent in config.agents.items():
        for key in OF_ONE_AGENT:
            if getattr(agent, key) and ("*" in name or "?" in name):
                yield ["agents", name, key], "this belongs to one agent; put it under a name, not under a glob"


def _unknown_profiles(config: Config) -> Iterator[tuple[KeyPath, str]]:
    profiles: list[tuple[KeyPath, str | None]] = [(["profile"], config.profile)]
    profiles += [(["patterns", name], name) for name in config.patterns]
    profiles += [(["agents", name, "profile"], agent.profile) for name, agent in config.agents.items()]
    profiles += [(["agents", name, "fallback"], agent.fallback) for name, agent in config.agents.items()]
    for place, name in profiles:
        if name is not None and name not in config.profile_names:
            yield place, f"there is no profile `{name}`; choose one of: {', '.join(config.profile_names)}"


def _bad_targets(config: Config) -> Iterator[tuple[KeyPath, str]]:
    wanted: list[tuple[KeyPath, str | None]] = [(["targets", i], target) for i, target in enumerate(config.targets)]
    wanted += [(["agents", name, "target"], agent.target) for name, agent in config.agents.items()]
    for place, target in wanted:
        if target and (fault := matching.fault_in_target(target)):
            yield place, fault
    for key in ("name", "handshake"):
        if getattr(config, key) and (len(config.targets) != 1 or matching.is_glob(config.targets[0])):
            yield [key], "this needs a target that matches one agent; give one `-t SESSION`, and no glob"


def _bad_patterns(config: Config) -> Iterator[tuple[KeyPath, str]]:
    for index, secret in enumerate(config.secrets):
        if secret.search(""):
            yield ["secrets", index], "this pattern matches empty text; use + in place of *"
    for index, profile in enumerate(config.profiles):
        for where, pattern in patterns_in(profile):
            if where in _GROUPS and f"<{_GROUPS[where]}>" not in pattern.source:
                yield ["profiles", index, *where.split(".")], f"this pattern needs a group (?P<{_GROUPS[where]}>...)"
