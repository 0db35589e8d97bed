"""Makes text fit for UTF-8. A folder's name, an argument or a variable may hold any bytes."""

import os


def storable(text: str) -> str:
    r"""A byte that is not UTF-8 is spelled out, as in `caf\xe9`, so that different names stay different."""
    if text.isascii():
        return text
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:  # half of a surrogate pair, which JSON allows
        return text.encode(errors="replace").decode()


def storable_data(data: object) -> object:
    """The same for every string in JSON-like data."""
    if isinstance(data, str):
        return storable(data)
    if isinstance(data, dict):
        return {storable_data(key): storable_data(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [storable_data(each) for each in data]
    return data


def on_disk(path: str) -> str:
    """The path that `storable` was given."""
    if "\\x" not in path or os.path.exists(path):
        return path
    import re

    return re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: os.fsdecode(bytes.fromhex(byte[1])), path)
