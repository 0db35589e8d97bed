"""The commented config that `config init` writes, made from the schema so that the two cannot drift apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import inspect

from observer.config.schema import Config


def as_data(config: Config) -> Any:
    return msgspec.to_builtins(config, enc_hook=lambda pattern: pattern.source)


def template() -> str:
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
