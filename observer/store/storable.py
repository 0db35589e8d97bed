"""Keeps text that cannot be saved out of rows and requests."""

from __future__ import annotations

from typing import TypeVar

import msgspec

from observer.base.encoding import storable_data

Record = TypeVar("Record", bound=msgspec.Struct)


def storable_record(record: Record) -> Record:
    """The record itself, or a copy in which whatever is not UTF-8 is spelled out."""
    try:
        msgspec.json.encode(record)
    except UnicodeEncodeError:
        return msgspec.convert(storable_data(msgspec.to_builtins(record)), type(record))
    return record
