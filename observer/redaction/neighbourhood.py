"""Finds a literal that looks like a password, near a word for a secret or a login, or beside a user name.

The plainer the neighbourhood, the less the literal must look like one. Hashes, ids, links and paths never count.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache

from observer.redaction.values import is_name_or_term, kind_changes

REACH, CLOSE_REACH = 160, 45  # characters between a word and a literal

_PASSWORD = r"""pass(?:word|wd|wort|ord|phrase|code)|(?<![a-z])(?:pass|pwd?|psk|mdp|creds?)(?![a-z])|secret|credential
    |kennwort|zugangsdaten|mot.de.passe|contrase[nñ]a|(?<![a-z])clave|senha|palavra.passe|wachtwoord|l[oö]senord|adgangskode
    |salasana|has[lł]o|heslo|jelsz[oó]|parol|[sş]ifre|kata.sandi|m[aậ]t.kh[aẩ]u|парол|κωδικ|סיסמ|كلمة|رمز|पासवर्ड|รหัสผ่าน
    |密码|密碼|口令|密钥|パスワード|暗証|비밀번호|암호"""
_LOGIN = r"""token|(?<![a-z])(?:keys?|otp|totp|[2m]fa|seed|pin|salt|jwt|hmac|bind|root|wi-?fi|ssid|sa)(?![a-z])|[a-z]key
    |auth(?!or\b)|log.?(?:in|on)|sign|user|admin|account|connect|crypt|cipher|secure|sudo|community|unlock|identif|anmeld|benutzer|schl[uü]ssel
    |usu[aá]rio|utente|utilisateur|connexion|chave|логин|ключ|токен|账号|帐号|用户|登录|令牌|ログイン|トークン|로그인|계정"""
_SIGN_IN = "log.?(?:in|on)|sign.?in|auth|connect"
_IN_PASSING = r"(?:\b(?:for|on|in|at|of|and|or|with|from|by|the|an?|uses?|using|via|under)\ |[/\#.(])$"
_AN_ID = r"""(?:(?<![a-z])(?:u?u?id|sha\d*|rev|ref|run|job|pod|tag)|commit|hash|digest|checksum|fingerprint|etag|nonce|build
    |request|trace|order|ticket|invoice|video|revision|version|branch|checkout|container|serial|number|model|file|for\ user)s?
    (?:\ (?:is|was))?["'\]]?\ ?[:=\#]?\ ?["'`]?$"""
_WORD = re.compile(r"[!#-&*+\--:<-Z\\^_a-z~]{6,}")  # ASCII, up to a space, a quote, a bracket or a separator
_SYMBOL = re.compile(r"[!#$%&*+?@^~]")
_DIGIT_OR_SYMBOL = re.compile(r"[\d!#$%&*+?@^~]")
_NO_PASSWORD = r"""(?i:(?:0x)?[0-9a-f.-]+(?:-[a-z]+)?$) | [\w.+-]+@[\w-]+(?:\.[\w-]+)+$ | .*(?:\.\*|\*\*|\.\w+\#|^[a-z]+\#\d+$)
    | [$%][A-Z_]+\d*%?$ | [A-Za-z]{2,12}_\w{8,}$ | \#\w+$
    | [\w-]+(?:\.[\w-]+)*\.[A-Za-z]\w*$ | .*(?:%[0-9A-F]{2}|\\|[<>]) | [\w./@-]+[@^~]v?\d[\w.-]*$"""
_PROSE = re.compile(r"\b(?:the|an?|is|are|was|were|has|have|of|for|and|that|this|with|from|in|on|at|by|as)\b(?<!-..)")
_GROUPS = (
    r"""(?<=[:="'`\ ])(?<![\w-]\ (?<!\bis\ ))(?:\w{4}([\ -])\w{4}(?:\1\w{4}){2,7}|\w{5}(?:-\w{5}){3,5})(?![\w-]|\ \w)"""
)


class Likeness(IntEnum):
    """How much a literal looks like a password."""

    NONE = 0
    WEAK = 1  # Winter2024
    LIKELY = 2  # Wm6kSx1cTb8, which may also be an id
    PLAIN = 3  # Sv8nXq3bGm5!


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE)


def prepare_neighbourhood() -> None:
    for words in (_LOGIN, _SIGN_IN, "code|key|seed"):
        _compiled(f"{_PASSWORD}|{words}")
    for pattern in (_PASSWORD, _IN_PASSING, _AN_ID, _NO_PASSWORD, _GROUPS):
        _compiled(pattern)


def names_a_secret(lowered: str) -> bool:
    return bool(_compiled(f"{_PASSWORD}|{_LOGIN}").search(lowered))


def spans_near_words(text: str) -> Iterator[tuple[int, int]]:
    for word in _WORD.finditer(text):
        if _DIGIT_OR_SYMBOL.search(word[0]):
            yield from (span for span in _literals(word) if _is_password(text, *span))
    if ":" in text or "=" in text or " is " in text:
        for match in _compiled(_GROUPS).finditer(text):
            if _is_code_in_groups(match[0]) and _is_near(
                text, *match.span(), f"{_PASSWORD}|code|key|seed", CLOSE_REACH
            ):
                yield match.span()


def _literals(word: re.Match[str]) -> Iterator[tuple[int, int]]:
    """The word without the name before it, as in `ann:…`, `ann/…` or `--flag=…`."""
    text = word[0].rstrip(".:?*=")
    if "://" in text or text.startswith(("arn:", "/", "~/", "./", "../")) or text.count("/") > 1 or len(text) > 140:
        return
    lead = re.match(r"[*]*(?:[\w.@+\\-]{0,60}[:=/]|[a-z]{2,20}%|-[A-Za-z](?=[^a-z]))*", text)
    if len(text) - (start := lead.end() if lead else 0) >= 6:
        yield word.start() + start, word.start() + len(text)


def _is_password(text: str, start: int, end: int) -> bool:
    value, before = text[start:end], text[max(start - REACH, 0) : start]
    quoted = before[-1:] in ("'", '"', "`") and text[end : end + 1] == before[-1:]
    look = _look(value, quoted)
    if not look or text[end : end + 1] == "(" or _compiled(_AN_ID).search(_spelled_apart(before[-24:])):
        return False
    if look is Likeness.WEAK:
        if quoted:
            words = f"{_PASSWORD}|{_SIGN_IN}" if _follows_user_name(before) else _PASSWORD
            return _is_near(text, start, end, words, CLOSE_REACH)
        is_told = not (value.isupper() or _compiled(_IN_PASSING).search(before))
        return is_told and bool(_compiled(_PASSWORD).search(_spelled_apart(before[-CLOSE_REACH:])))
    if look is Likeness.PLAIN or _is_near(text, start, end, f"{_PASSWORD}|{_LOGIN}", REACH):
        return True
    return _follows_user_name(before.rpartition("\n")[2])


@lru_cache(maxsize=1024)
def _look(value: str, quoted: bool) -> Likeness:
    digits = len(re.findall(r"\d+", value))
    symbols = len(_SYMBOL.findall(value))
    if not (digits or symbols) or len(re.findall("[A-Za-z]", value)) < 3:
        return Likeness.NONE
    if _compiled(_NO_PASSWORD).match(value):
        return Likeness.WEAK if quoted and len(value) >= 24 and value.isalnum() else Likeness.NONE
    both_cases = value != value.lower() and value != value.upper()
    jumbled = len(value) >= 8 and kind_changes(value) >= 0.4 * len(value)
    mixed = jumbled and bool(digits)
    if mixed and symbols and both_cases:
        return Likeness.PLAIN
    if jumbled and _SYMBOL.search(value[1:-1]):
        return Likeness.LIKELY
    if is_name_or_term(value.rstrip("!")):
        return Likeness.NONE
    if mixed and (both_cases or digits >= 3) and value.count("-") + value.count("_") < 2:
        return Likeness.LIKELY
    if len(value) >= 8 and digits and symbols and (both_cases or not value.endswith("!")):
        return Likeness.LIKELY
    if len(value) >= 16 and re.fullmatch("[A-Z2-7]+", value):
        return Likeness.LIKELY
    return Likeness.WEAK if digits or (quoted and both_cases) else Likeness.NONE


def _is_near(text: str, start: int, end: int, words: str, reach: int) -> bool:
    """A word before it counts from an earlier line too, and one after it only on its own line."""
    after = text[end : end + reach].partition("\n")[0]
    return bool(_compiled(words).search(_spelled_apart(f"{text[max(start - reach, 0) : start]} {after}")))


def _spelled_apart(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()


def _follows_user_name(before: str) -> bool:
    """In a call's arguments, after an address, or among the arguments of a command."""
    if re.search(
        r"""(?:["'][\w.@-]{2,60}["'], ?\w{0,20}[=:]? ?["']|@[\w.-]{3,60}\W{1,5}| -[A-Za-z] ?["']?(?:\w+[%:])?)$""",
        before,
    ):
        return True
    command = re.search(r"(?:^|[$`;|&>(] ?)\s*[\w./-]+(?: [^\s`]+)+ [a-z][\w.-]{1,30}[ :/%][\"']?$", before)
    return bool(command and command[0].lstrip("$`;|&>( ")[:1].islower() and not _PROSE.search(command[0]))


def _is_code_in_groups(text: str) -> bool:
    """Such as an app password or a recovery code. Four short words of prose have more vowels, and a date no letters."""
    groups = re.split("[ -]", text.lower())
    odd = sum(not re.fullmatch(r"[a-z]{0,2}[aeiouy]+[a-z]{0,3}", group) or group.isdigit() for group in groups)
    return odd >= 2 and not text.replace(" ", "").replace("-", "").isdigit()
