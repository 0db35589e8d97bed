"""The config text that we write: the commented file of `config init`, and the autopilot's lines for `setup`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect

from observer.base.errors import Refused
from observer.base.files import append, make_folder, read_if_there
from observer.config.schema import Config


def as_data(config: Config) -> Any:
    return msgspec.to_builtins(config, enc_hook=lambda pattern: pattern.source)


def template() -> str:
    """The text that `config init` writes: every key, commented out, with its description and default."""
    head = ["## Memory Bridge. Every key is optional; remove one `# ` to set it.", "version: 1"]
    return "\n".join([*head, *_lines(inspect.type_info(Config), "")]) + "\n"


def _lines(struct: Any, indent: str) -> Iterator[str]:
    for field in struct.fields:
        shape = field.type
        description = ""
        if isinstance(shape, inspect.Metadata):
            description = (shape.extra_json_schema or {}).get("description", "")
            shape = shape.type
        if field.name == "version":
            continue
        if not indent:
            yield ""
        if description:
            yield f"## {indent}{description}"
        if isinstance(shape, inspect.StructType):
            yield f"# {indent}{field.encode_name}:"
            yield from _lines(shape, indent + "  ")
        elif isinstance(shape, inspect.DictType) and isinstance(shape.value_type, inspect.StructType):
            yield from (f"# {indent}{field.encode_name}:", f"# {indent}  NAME:")
            yield from _lines(shape.value_type, indent + "    ")
        else:
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            shown = "null" if default is msgspec.NODEFAULT else msgspec.json.encode(default).decode()
            yield f"# {indent}{field.encode_name}: {shown}"


def autopilot_lines(fallback: str | None) -> str:
    moved = f", fallback: {fallback}" if fallback else ""
    return f"agents:\n  '*': {{resume: true, reanchor: true{moved}}}\n"


def add_to_config(path: Path, lines: str) -> None:
    """Appends lines to a config, so that its comments and order stay. It refuses if that would change the rest."""
    before = read_if_there(path) or b""
    added = (f"\n{lines}" if before else lines).encode()
    try:
        settings = yaml.safe_load(before) or {}
        fits = "agents" not in settings and yaml.safe_load(before + added) == settings | yaml.safe_load(lines)
    except yaml.YAMLError:
        fits = False
    if not fits:
        raise Refused(f"{path} is left as it is; merge these lines into it:\n{lines}")
    make_folder(path.parent)
    append(path, added)
