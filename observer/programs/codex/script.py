"""Finds the tool calls in the JavaScript of an `exec` call, without running it."""

from __future__ import annotations

import re

from observer.sources.transcripts.reader import Json

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`|[\w$.]+|\S""", re.DOTALL
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_DEEPEST = 20


def calls_in(source: str) -> list[tuple[str, object]]:
    """Each `tools.name(...)` with its first argument. What only running the script would tell is None."""
    script = _Script(source)
    found = []
    while token := script.take():
        if token in ("const", "let", "var") and script.peek(1) == "=":
            name, _ = script.take(), script.take()
            start = script.place
            script.constants[name] = script.value()
            script.place = start  # the value may hold calls
        elif token.startswith("tools.") and script.peek() == "(":
            script.take()
            found.append((token.removeprefix("tools."), script.value()))
    return found


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)


def _literal(token: str) -> str | None:
    if len(token) < 2 or token[0] not in "\"'`":
        return None
    return _ESCAPE.sub(_unescaped, token[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Script:
    """A script's tokens, a place among them, and the constants declared so far."""

    def __init__(self, source: str) -> None:
        self.tokens: list[str] = [token for token in _TOKEN.findall(source) if not token.startswith(("//", "/*"))]
        self.place = 0
        self.constants: Json = {}

    def peek(self, ahead: int = 0) -> str:
        place = self.place + ahead
        return self.tokens[place] if place < len(self.tokens) else ""

    def take(self) -> str:
        self.place += 1
        return self.peek(-1)

    def value(self, depth: int = 0) -> object:
        """The literal or the constant that starts here."""
        token = self.peek()
        if token in ("{", "[") and depth < _DEEPEST:
            members = self._members(depth + 1)
            return dict(members) if token == "{" else [value for _, value in members]
        if token.isascii() and token.isdigit():
            return token
        text = _literal(token)
        return self.constants.get(token) if text is None else text

    def _members(self, depth: int) -> list[tuple[str, object]]:
        self.take()
        members = []
        while self.peek() not in ("", "}", "]", ")"):
            name = _literal(self.peek()) or self.peek()
            if self.peek(1) == ":":
                self.place += 2
            members.append((name, self.value(depth)))
            self._skip_member()
        self.take()
        return members

    def _skip_member(self) -> None:
        nested = 0
        while (token := self.peek()) and (nested or token not in ("}", "]", ")")):
            self.take()
            nested += (token in ("{", "[", "(")) - (token in ("}", "]", ")"))
            if token == "," and not nested:
                return
