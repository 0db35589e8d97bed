"""Applies the rules, and the config's patterns, to a text and says where its secrets are."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from observer.redaction import rules
from observer.redaction.neighbourhood import codes_in_groups, is_password, literals_in, prepare_neighbourhood
from observer.redaction.values import Evidence, compiled, evidence_of, is_plain_word, is_random, is_secret

Span = tuple[int, int]
Search = Callable[[str, int], re.Match[str] | None]
JUDGED = 200  # a value is judged by this many characters, and then masked to its end

_MAY_BE_SECRET = re.compile(r"[\d!#$%&*+?@^~_-]|.[A-Z]|hooks\.")  # true of each key and literal, and far quicker
_STATEMENT = re.compile(r"[^\n]+(?:\n[ \t]*(?:login|password) [^\n]*)*")  # a line, or an entry of .netrc
_CUES = ("code", "seed", *dict.fromkeys(cue for rule in rules.RULES for cue in rule.cues))
_ANY_CUE = re.compile("|".join(map(re.escape, _CUES)))
_SUSPECT = "a key, or a literal like a password"  # a cue that no word spells
_NO_CUES: frozenset[str] = frozenset()
# The random part of such a link is a document's id. In the address of an API or an invitation it may be the key.
_LINK_TO_A_PAGE = re.compile(r"https?://(?!.*(?:[@=]|hook|api|/v\d|token|key|secret|reset|invit|auth|sign|verif))")
_OPENING = re.compile(r"""(?:[bru](?=["']))?(\"{3}|'{3}|\\"|["'`\u201c\u2018]|\*\*(?=\w))""")
_CLOSING = {"\u201c": "\u201d", "\u2018": "\u2019"}
_BARE = re.compile(r"""(?:(?![;&,][\w.-]{1,40}=|["'`](?!\w)|\\[n"]|</|\?\w+=)[^\s│┃])*""")
_LINE_END = re.compile(r"[ \t]{0,200}(?:$|[│┃#])|  ", re.MULTILINE)
_BORDERS = re.compile(r"[|│┃]")
_VALUE_BELOW = re.compile(r"[\W\d]{0,40}value\"?: +")
_NAME_ABOVE = re.compile(r"name\"?: +[\"']?([\w.-]{2,80})|([\w.-]{2,80}): [|>]-?$")


@cache
def _vendor_keys() -> re.Pattern[str]:
    prefixes = "|".join(map(re.escape, rules.VENDOR_PREFIXES.split()))
    body = r"(?=[a-z_.-]{0,24}(?:\d|[A-Z]))(?=[\w.-]{0,40}?[A-Za-z0-9]{12})[\w.+/=-]{11,}[\w=]"
    return re.compile(rf"(?<![\w-])(?:{prefixes})(?P<body>{body})")


def prepare() -> None:
    """Compiles every pattern, for a process that will need them all."""
    prepare_neighbourhood()
    _vendor_keys()
    for pattern in (rules.COMMON_PREFIXES, rules.VENDOR_SHAPES, *(rule.pattern for rule in rules.RULES)):
        compiled(pattern)


def secret_spans(text: str) -> Iterator[Span]:
    """Where the built-in rules find secrets. The spans may overlap."""
    for statement in _STATEMENT.finditer(text):
        line, offset = statement[0], statement.start()
        if cues := cues_in(line):
            if _SUSPECT in cues:
                yield from _words_that_are_secrets(text, *statement.span())
            for rule in _rules_cued_by(cues):
                yield from ((offset + start, offset + end) for start, end in _found_by(rule, line))
    yield from codes_in_groups(text)


def cues_in(text: str) -> frozenset[str]:
    """What makes a text worth a closer look. Most have nothing."""
    return _NO_CUES.union(*filter(None, map(_cues_in_word, text.split())))


@lru_cache(maxsize=4096)
def _cues_in_word(word: str) -> frozenset[str]:
    """The cues in one word. Words come again and again, so this cache is what makes ordinary text cheap."""
    cues = []
    if _ANY_CUE.search(lowered := word.lower()):
        cues = [cue for cue in _CUES if cue in lowered]
    if _MAY_BE_SECRET.search(word) and (any(_keys_in(word)) or any(literals_in(word))):
        cues.append(_SUSPECT)
    return frozenset(cues) or _NO_CUES


@lru_cache(maxsize=256)
def _rules_cued_by(cues: frozenset[str]) -> tuple[rules.SecretRule, ...]:
    return tuple(rule for rule in rules.RULES if not cues.isdisjoint(rule.cues))


def _words_that_are_secrets(text: str, start: int, end: int) -> Iterator[Span]:
    for word in compiled(r"\S+").finditer(text, start, end):
        if _SUSPECT in _cues_in_word(word[0]):
            at = word.start()
            yield from ((at + first, at + last) for first, last in _keys_in(word[0]))
            literals = ((at + first, at + last) for first, last in literals_in(word[0]))
            yield from (span for span in literals if is_password(text, *span))


def _keys_in(word: str) -> Iterator[Span]:
    """The keys that are known by a vendor's prefix or by their look alone."""
    yield from (match.span() for match in compiled(rules.COMMON_PREFIXES).finditer(word))
    if len(word) < rules.SHORTEST_VENDOR_KEY or not compiled(r"\d|[A-Z][A-Z]").search(word):
        return
    for match in _vendor_keys().finditer(word):
        if not re.fullmatch(r"(?:[A-Z]?[a-z]{2,}|[_.-])++\d{0,3}|[A-Z_]+", match["body"]):  # a name in code
            yield match.span()
    yield from (match.span() for match in compiled(rules.VENDOR_SHAPES).finditer(word))
    if len(word) >= 32 and not _LINK_TO_A_PAGE.search(word):
        for pattern in (rules.RANDOM, rules.RANDOM_URL_SAFE):
            yield from (match.span() for match in compiled(pattern).finditer(word) if is_random(match[0]))


def _found_by(rule: rules.SecretRule, text: str) -> Iterator[Span]:
    covered = 0
    for match in compiled(rule.pattern).finditer(text):
        evidence = rule.evidence or evidence_of(match["name"])
        if evidence is Evidence.NONE or match.end() < covered:
            continue
        if "value" in match.re.groupindex:
            if is_secret(match["value"][:JUDGED], evidence, quoted=not rule.prose, literal=not rule.prose):
                yield match.span("value")
        elif span := _secret_after(match, rule, evidence):
            covered = span[1]
            yield span


def _secret_after(match: re.Match[str], rule: rules.SecretRule, evidence: Evidence) -> Span | None:
    text = match.string
    start, end, quoted = _value_at(text, match.end(), match.end() + JUDGED)
    value = text[start:end]
    if rule.prose:
        literal = quoted and evidence is Evidence.PASSWORD and is_plain_word(value)
        literal |= match[0].startswith("--password") and is_plain_word(value) and bool(_LINE_END.match(text, end))
    else:
        literal = quoted or _is_literal(match, evidence, value, end)
    if not is_secret(value, evidence, quoted, literal):
        return None
    return _value_at(text, match.end(), len(text))[:2]


def _is_literal(match: re.Match[str], evidence: Evidence, value: str, end: int) -> bool:
    """Tells `password=swordfish` and YAML's `password: swordfish` from `password: see below` and `token=token`."""
    name, sign = match.groupdict().get("name") or "", match.groupdict().get("sign")
    if sign == "=" and " " not in match[0]:
        return name.isupper() or (evidence is Evidence.PASSWORD and is_plain_word(value))
    is_setting = evidence is Evidence.PASSWORD or name.isupper()
    return is_setting and is_plain_word(value) and not value.endswith(".") and bool(_LINE_END.match(match.string, end))


def _value_at(text: str, start: int, limit: int) -> tuple[int, int, bool]:
    """A value's start and end, and whether it is quoted. A quote that is not closed holds the rest of its line."""
    if opening := _OPENING.match(text, start, limit):
        closing = re.escape(_CLOSING.get(opening[1], opening[1]))
        inside = compiled(rf"(?:''(?=\w)|(?!{closing})(?:\\.|[^\n│┃]))*+").match(text, opening.end(), limit)
        value = inside[0] if inside else ""
        if value[:1] in (" ", ",", ")"):  # the quote closed a string, as in input("Password: ")
            return start, start, False
        return opening.end(), opening.end() + len(value.rstrip()), True
    bare = _BARE.match(text, start, limit)
    value = bare[0] if bare else ""
    return start, start + len(value.rstrip(".,;:)}]|").removesuffix("**")), False


def spans_of_patterns(searches: tuple[Search, ...], text: str) -> Iterator[Span]:
    """What the config's patterns match: the group `secret` if there is one, else the whole."""
    for search in searches:
        position = 0
        while position < len(text) and (match := search(text, position)):
            start, end = match.span("secret" if "secret" in match.re.groupindex else 0)
            if start < end:
                yield start, end
            position = max(match.end(), match.start() + 1)


def spans_under_headings(rows: list[str]) -> Iterator[tuple[int, Span]]:
    """Secrets whose name stands in an earlier row, as (row, span): in a table's column, or in YAML."""
    columns: tuple[tuple[int, Evidence], ...] = ()
    for number, row in enumerate(rows):
        if "|" in row or "│" in row or "┃" in row:
            if columns:
                yield from ((number, span) for span in _in_columns(row, columns))
            else:
                columns = _secret_columns(row)
        elif columns and not re.match(r"\s*[-+├┼╞]", row):
            columns = ()
        if number and ": " in rows[number - 1] and (span := _under_name(rows[number - 1], row)):
            yield number, span


@lru_cache(maxsize=4096)
def _secret_columns(row: str) -> tuple[tuple[int, Evidence], ...]:
    cells = [cell.strip(" *`") for cell in _BORDERS.split(row)]
    if sum(map(bool, cells)) < 2 or not all(re.fullmatch(r"[A-Za-z_ ()/#-]{0,30}", cell) for cell in cells):
        return ()
    named = ((index, evidence_of(cell)) for index, cell in enumerate(cells))
    return tuple((index, evidence) for index, evidence in named if evidence is not Evidence.NONE)[:8]


def _in_columns(row: str, columns: tuple[tuple[int, Evidence], ...]) -> Iterator[Span]:
    cells = _BORDERS.split(row)
    for index, evidence in columns:
        value = cells[index].strip(" *`") if index < len(cells) else ""
        if " " not in value and is_secret(value[:JUDGED], evidence, quoted=False, literal=False):
            start = sum(map(len, cells[:index])) + index + cells[index].index(value)
            yield start, start + len(value)


@lru_cache(maxsize=1024)
def _under_name(above: str, row: str) -> Span | None:
    lead = _VALUE_BELOW.match(row) or (above.endswith(("|", ">", "-")) and re.match(r" +", row))
    if not lead or not (named := _NAME_ABOVE.search(above[-120:])):
        return None
    start, end, quoted = _value_at(row, lead.end(), len(row))
    evidence = evidence_of(named[1] or named[2])
    return (start, end) if is_secret(row[start:end][:JUDGED], evidence, quoted, literal=bool(named[1])) else None
