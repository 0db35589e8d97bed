"""Reads a shell command line far enough to say which commands it runs, and which files they print or write."""

from __future__ import annotations

import posixpath
import re

from msgspec import Struct

_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*+\))*+\)"
# A quotation may lack its end, since a long command line is cut.
_WORD = rf"""(?:{_SUBSTITUTION}|"(?:[^"\\]|\\.)*+"?|'[^']*+'?|\\.|[^\s;|&()>])++"""
_TOKEN = re.compile(rf"&&|\|\||\d?>&\d|&?\d?>>?|\|&|[;|&\n()]|#[^\n]*|{_WORD}", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"""<<-? ?["']?(\w+)["']?(.*)\n(?s:.*?)(?:^\s*\1$|\Z)""", re.MULTILINE)
_LEADS_IN = re.compile(r"\w+=.*|do|then|else|if|while|until|[{!]|time|timeout|\d+[smh]?|env|sudo|nohup|exec", re.DOTALL)
_PLAIN_WORD = re.compile(r"-m|[A-Za-z][\w:-]*")
_FILE = re.compile(r"[\w./@~+\[\]()-]*[\w\])]\.[A-Za-z]\w{0,5}")
_WRITTEN = re.compile(r"(?![/~])[\w./-]+\.(?!log$|out$|tmp$)[a-z]{1,5}")
_INLINE_SCRIPT = ("-", "-c", "-e")
_SEPARATORS = ("&&", "||", ";", "&", "|", "|&", "\n", "(", ")")
NAME_WORDS = 3

_READERS = {"cat", "sed", "head", "tail", "nl", "less", "more", "bat", "tac"}
# What these print is the content of a file or a page.
_PRINTERS = _READERS | {
    "grep", "egrep", "rg", "ag", "awk", "jq", "yq", "cut", "sort", "diff", "strings", "xxd", "od", "base64", "zcat",
    "curl", "wget", "git show", "git diff", "git grep", "git blame",
}  # fmt: skip
# These run a command that is among their arguments.
_RUNNERS = {"sh", "bash", "zsh", "xargs", "find", "ssh", "docker", "kubectl"}
# These look around or shuffle files. However often they run, they say nothing of how the work is checked.
_PLUMBING = _PRINTERS | {
    "cd", "ls", "pwd", "echo", "printf", "find", "fd", "tree", "wc", "which", "command", "test", "[", "[[", "true", "sleep",
    "ps", "kill", "mkdir", "rm", "mv", "cp", "touch", "chmod", "export", "set", "source", ".",
    "for", "done", "fi", "}", "date", "git", "basename", "dirname", "mktemp", "rmdir", "ln",
    "stat", "du", "lsof", "pgrep", "pkill",
}  # fmt: skip


class Command(Struct, frozen=True):
    """One command of a command line."""

    text: str
    words: tuple[str, ...]  # without their quotes
    piped: bool = False  # it reads the output of the one before it
    target: str = ""  # the file that its output goes to
    folder: str = ""  # where a `cd` before it led

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]) or self.words[0]

    @property
    def name(self) -> str:
        """The words that stay the same when it is run again with other options: `go test`, or `node build.js`."""
        words = [self.program]
        for word in self.words[1:]:
            if not _PLAIN_WORD.fullmatch(word) or len(words) - words.count("-m") == NAME_WORDS:
                break
            words.append(word)
        if len(words) == 1:
            words += [posixpath.basename(word) for word in self.words[1:2] if _FILE.fullmatch(word)]
        if len(words) == 1 and len(self.words) > 3 and self.words[1].startswith("--"):  # as in `pnpm --filter web test`
            words += [word for word in self.words[3:4] if _PLAIN_WORD.fullmatch(word) and self.words[2][0] != "-"]
        return " ".join(words)

    @property
    def prints_content(self) -> bool:
        if self.program in _RUNNERS and not self.target:
            return any(command.prints_content for word in self.words[1:] for command in commands_in(word))
        if self.piped or self.target or {"-i", "--stat"} & {*self.words}:
            return False
        if self.program in ("echo", "printf"):
            return any(word in _PRINTERS for word in re.findall(r"\$\( *(git \w+|\w+)", self.text))
        return self.program in _PRINTERS or " ".join(self.words[:2]) in _PRINTERS

    @property
    def files_read(self) -> list[str]:
        if self.program in _READERS and self.prints_content:
            return [self.path(word) for word in self.words[1:] if _FILE.fullmatch(word)]
        return []

    @property
    def file_written(self) -> str:
        return self.path(self.target) if _WRITTEN.fullmatch(self.target) else ""

    @property
    def is_plumbing(self) -> bool:
        return self.piped or self.program in _PLUMBING or any(word in _INLINE_SCRIPT for word in self.words[1:2])

    def path(self, word: str) -> str:
        return word if word.startswith("~") else posixpath.join(self.folder, word)


def commands_in(line: str) -> list[Command]:
    """The commands of a command line, in order. The text of a here-document is left out."""
    found: list[Command] = []
    words: list[str] = []
    piped = False
    target = before = ""
    folders = [""]  # a folder for each shell within the shell
    for token in [*_TOKEN.findall(_HERE_DOCUMENT.sub(r"\2", line.replace("\\\n", " "))), ";"]:
        if token in _SEPARATORS or token.startswith("#"):
            if words:
                bare = tuple(word.strip("\"'") or word for word in words)
                found.append(Command(" ".join(words), bare, piped, target, folders[-1]))
                if bare[0] == "cd":
                    folders[-1] = found[-1].path(bare[-1]) if len(bare) > 1 and bare[-1] != "-" else ""
            if token == "(":
                folders.append(folders[-1])
            elif token == ")" and len(folders) > 1:
                folders.pop()
            words, target = [], ""
            piped = token in ("|", "|&")
        elif before.endswith(">") and len(before) <= 3:
            if not before.startswith("2"):
                target = token.strip("\"'")
        elif ">" not in token[:2] and (words or not _LEADS_IN.fullmatch(token)):
            words.append(token)
        before = token
    return found
