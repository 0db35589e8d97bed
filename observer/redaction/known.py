"""The secrets that this process has learned, to mask them wherever they come again. They are held in memory only."""

import re
from collections.abc import Iterator, Mapping

from observer.redaction.values import is_default, is_secret_name, is_setting

SHORTEST, LONGEST = 8, 4000
MOST_OF_A_SOURCE = 400
LONGEST_WORD = 13  # of letters alone, that a rule may have taken for a secret by mistake
_BETWEEN = " \n\t│┃⎿"  # what a wrap may put into the middle of a value

_given: dict[str, str] = {}  # the values of variables, each with its squashed form
_found: dict[str, str] = {}  # those that a rule recognised, which must not crowd the others out


def learn_variables(variables: Mapping[str, str]) -> None:
    """Learns the secrets among variables. A value that also names a user or a database is not worth hiding everywhere."""
    plain = {value for name, value in variables.items() if not is_secret_name(name)}
    for name, value in variables.items():
        if is_secret_name(name) and not (is_setting(value) or (value in plain and value.isalpha())):
            for line in (*value.splitlines(), value.rpartition(":")[2]):
                _remember(_given, line.strip())
        password = re.search(r"://[^\s/:]*:([^\s/]+)@", value)
        if password and password[1] not in plain:
            _remember(_given, password[1])


def learn_found(value: str) -> None:
    """Learns a value that a rule has recognised."""
    is_word = len(value) <= LONGEST_WORD and re.fullmatch(r"[A-Za-z_-]+", value)
    if not (is_word or is_setting(value)):
        _remember(_found, value)


def forget_found() -> None:
    _found.clear()


def forget_all() -> None:
    _given.clear()
    _found.clear()


def known_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the known values stand in a text."""
    for value in [*_given, *_found]:
        start = text.find(value)
        while start >= 0:
            yield start, start + len(value)
            start = text.find(value, start + len(value))


def known_spans_across(text: str) -> Iterator[tuple[int, int]]:
    """The same on a screen, where a wrap may lie anywhere in a value. No span holds a line break."""
    if not (values := [*_given.values(), *_found.values()]):
        return
    squashed = _squashed(text)
    for value in values:
        if value in squashed:
            for match in re.finditer(f"[{_BETWEEN}]*".join(map(re.escape, value)), text):
                for part in re.finditer(f"[^{_BETWEEN}]+", match[0]):
                    yield match.start() + part.start(), match.start() + part.end()


def _squashed(text: str) -> str:
    for character in _BETWEEN:
        text = text.replace(character, "")
    return text


def _remember(values: dict[str, str], value: str) -> None:
    if SHORTEST <= len(_squashed(value)) <= LONGEST and not is_default(value) and "\ue000" not in value:
        values[value] = _squashed(value)
        for oldest in list(values)[:-MOST_OF_A_SOURCE]:
            values.pop(oldest, None)
