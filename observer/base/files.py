"""Private folders, writes that a reader never sees half of, and text that is fit for a UTF-8 file."""

import os

from observer.base.errors import Refused


def storable(text: str) -> str:
    """A text that UTF-8 can hold. Any other byte is spelled out, as in `caf\\xe9`, so that names stay different."""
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


def make_folder(path: str | os.PathLike[str]) -> None:
    """Makes a folder and those above it. Each is 0700, which `os.makedirs` gives only to the last."""
    if not os.path.isdir(path):
        make_folder(os.path.dirname(os.path.abspath(path)))
        os.makedirs(path, 0o700, exist_ok=True)


def open_private(path: str | os.PathLike[str], flags: int) -> int:
    """Opens a file, and creates it and its folders if need be, for the user alone."""
    try:
        return os.open(path, flags | os.O_CREAT, 0o600)
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        return os.open(path, flags | os.O_CREAT, 0o600)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def sync_folder(path: str | os.PathLike[str]) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class ChangedMeanwhile(OSError):
    """The error of a write that was given up, because somebody else changed the file first."""


def write_atomic(path: str | os.PathLike[str], content: str | bytes, durable: bool = True, mode: int = 0o600) -> None:
    """Replaces a file in one step. `durable` waits until that is on the disk."""
    folder, name = os.path.split(os.path.abspath(path))
    # A fixed name, so that a killed writer's leftover is reused rather than joined by another.
    temporary = os.path.join(folder, f".{name[:200]}.tmp")
    descriptor = open_private(temporary, os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW)
    try:
        write_all(descriptor, content.encode(errors="replace") if isinstance(content, str) else content)
        if mode != 0o600:
            os.fchmod(descriptor, mode)
        if durable:
            os.fsync(descriptor)
        os.replace(temporary, path)
    except OSError:
        os.unlink(temporary)
        raise
    finally:
        os.close(descriptor)
    if durable:
        sync_folder(folder)


def append(path: str | os.PathLike[str], data: bytes) -> None:
    """Adds all of the data, or none of it."""
    descriptor = open_private(path, os.O_WRONLY | os.O_APPEND)
    size = os.fstat(descriptor).st_size
    try:
        write_all(descriptor, data)
    except OSError:
        os.ftruncate(descriptor, size)
        raise
    finally:
        os.close(descriptor)


def read_if_there(path: str | os.PathLike[str]) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def fingerprint(path: str | os.PathLike[str]) -> tuple[int, ...] | None:
    """A file's inode, size and time, which change whenever it does. None if it is not there."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """The text of a file that a person saved, which may have at most `limit` bytes."""
    try:
        with open(path, "rb") as file:
            return as_text(file.read(limit + 1), os.fspath(path), limit)
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}") from None


def as_text(content: bytes, name: str, limit: int) -> str:
    """Decodes what a person saved or pasted. A refusal starts with `name`."""
    if len(content) > limit:
        raise Refused(f"{name}: it is over the limit of {limit >> 10} kB; is this the right file?")
    try:
        if b"\0" not in content:
            return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        pass
    raise Refused(f"{name}: it is not UTF-8 text; save it as that")


def remove_files_in(folder: str, pattern: str) -> None:
    """Removes the files that match a glob. The folder may hold a user's files too."""
    from glob import glob

    for name in glob(pattern, root_dir=folder):
        os.unlink(os.path.join(folder, name))
