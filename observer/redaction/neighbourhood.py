"""Finds a literal that looks like a password, near a word for a secret or a login, or beside a user name.

The plainer the neighbourhood, the less the literal must look like one. Hashes, ids, links and paths never count.
"""

import re
from collections.abc import Iterator
from enum import IntEnum

from observer.redaction.values import compiled, is_term, kind_changes, share_in_words

REACH, CLOSE_REACH = 160, 45  # characters between a word and a literal

_PASSWORD = r"""pass(?:word|wd|wort|ord|phrase|code)|(?<![a-z])(?:pass|pwd?|psk|mdp|creds?)(?![a-z])|secret|credential
    |kennwort|zugangsdaten|mot.de.passe|contrase[nñ]a|(?<![a-z])clave|senha|palavra.passe|wachtwoord|l[oö]senord|adgangskode
    |salasana|has[lł]o|heslo|jelsz[oó]|parol|[sş]ifre|kata.sandi|m[aậ]t.kh[aẩ]u|парол|κωδικ|סיסמ|كلمة|رمز|पासवर्ड|รหัสผ่าน
    |密码|密碼|口令|密钥|パスワード|暗証|비밀번호|암호"""
_LOGIN = r"""token|(?<![a-z])(?:keys?|otp|totp|[2m]fa|seed|pin|salt|jwt|hmac|bind|root|wi-?fi|ssid|sa|ssh|aes|db)(?![a-z])
    |[a-z]key|auth(?!or\b)|log.?(?:in|on)|sign|user|admin|account|connect|crypt|cipher|secure|cookie|database|denied
    |sudo|community|unlock|identif|anmeld|benutzer|schl[uü]ssel
    |usu[aá]rio|utente|utilisateur|connexion|chave|логин|ключ|токен|账号|帐号|用户|登录|令牌|ログイン|トークン|로그인|계정"""
_SIGN_IN = "log.?(?:in|on)|sign.?in|auth|connect"
_IN_PASSING = r"(?:\b(?:for|on|in|at|of|and|or|with|from|by|the|an?|uses?|using|via|under)\ |[/\#.(])$"
_AN_ID = r"""(?:(?<![a-z])(?:u?u?id|sha\d*|md5|rev|ref|run|job|pod|tag)|commit|hash|digest|checksum|fingerprint|etag|nonce|build
    |request|trace|order|ticket|invoice|video|doc|document|revision|version|branch|checkout|container|serial|number
    |model|file|channel|for\ user)s?(?:\ (?:is|was))?["'\]]?\ ?(?:[:=\#]|(?<!hash)\()?\ ?["'`]?$"""
_WORD = re.compile(r"[!#-&*+\--:<-Z\\^_a-z~À-ɏ]{6,}")  # Latin, up to a space, a quote, a bracket or a separator
_SYMBOL = re.compile(r"[!#$%&*+?@^~]")
_ODD = re.compile(r"[\d!#$%&*+?@^~]|(?:[A-Z][a-z]{0,3}){4}")
_NAME_BEFORE = r"[*]*(?:[\w.@+\\-]{0,60}[:=/]|[a-z]{2,20}%|-[A-Za-z](?=[^a-z]))*"
_NO_PASSWORD = r"""(?i:(?:0x|[a-z]{1,8}-)?[0-9a-f.-]+(?:-[a-z]+)?$) | [\w.+-]+@[\w-]+(?:\.[\w-]+)+$ | [a-z]{3,}@[a-z][a-z\d-]*$
    | .*(?:\.[*.]|\*\*|\.\w+\#|a-z|0-9|%[0-9A-F]{2}|\\|[<>]) | [a-z-]*\#\d+$ | \#\w+$ | [$%][A-Z_]+\d*%?$ | [A-Za-z]{2,12}_\w{8,}$
    | [\w-]+(?:\.[\w-]+)*\.[a-z]\w*$ | [a-z][\w./@-]*[@^~](?:v\d|\d+\.|[\da-f]{7})"""
_CHOSEN = r"(?:[A-Za-zÀ-ɏ]{3,}[!@\#$%&*]?|(?:[A-Z][a-z]+[_.-]?)+)\d{2,}[!@\#$%&*?]* | [A-Z]?[a-z]{3,}\d[!@\#$%&*?]*"
_USER_NAME = r"""(?: ["'][\w.@-]{2,60}["'],\ ?\w{0,20}[=:]?\ ?["'] | @[\w.-]{3,60}\W{1,5}(?:with\ |and\ )?
    | \ [-/][A-Za-z][\ :]?["']?(?:\w+[%:,])? )$"""
_PROSE = re.compile(r"\b(?:the|an?|is|are|was|were|has|have|of|for|and|that|this|with|from|in|on|at|by|as)\b(?<!-..)")
_GROUPS = r"""[:="'`\ ](?<![\w-]\ (?<!\bis\ ))
    (\w{4}([\ -])\w{4}(?:\2\w{4}){2,7} | \w{5}(?:-\w{5}){3,5} | [a-z]{3,8}(?:\ [a-z]{3,8}){11,23})(?![\w-]|\ \w)"""


class Likeness(IntEnum):
    """How much a literal looks like a password."""

    NONE = 0
    WEAK = 1  # Winter2024
    LIKELY = 2  # Wm6kSx1cTb8, which may also be an id
    PLAIN = 3  # Sv8nXq3bGm5!


def prepare_neighbourhood() -> None:
    for words in (_LOGIN, _SIGN_IN, "code|key|seed"):
        compiled(f"{_PASSWORD}|{words}")
    for pattern in (_PASSWORD, _USER_NAME, _IN_PASSING, _AN_ID, _NO_PASSWORD, _GROUPS):
        compiled(pattern)


def codes_in_groups(text: str) -> Iterator[tuple[int, int]]:
    """The secrets that are written in groups, such as an app password, a recovery code or a seed phrase."""
    if ":" in text or "=" in text or " is " in text:
        for match in compiled(_GROUPS).finditer(text):
            if _is_code(match[1]) and _is_near(text, *match.span(1), f"{_PASSWORD}|code|key|seed", CLOSE_REACH):
                yield match.span(1)


def literals_in(word: str) -> Iterator[tuple[int, int]]:
    """What may be a password in a word, without the name before it, as in `ann:…`, `ann/…` or `--flag=…`."""
    for part in _WORD.finditer(word):
        if not _ODD.search(part[0]):
            continue
        text = part[0].removesuffix("\\r").removesuffix("\\n").rstrip(".:?*=")
        is_address = "://" in text or text.startswith(("arn:", "h1:", "~/", "./", "../")) or text.count("/") > 1
        if is_address or len(text) > 140:
            continue
        lead = compiled(_NAME_BEFORE).match(text)
        start = lead.end() if lead else 0
        if len(text) - start >= 6 and text[:start] != "/" and _look(text[start:]):
            yield part.start() + start, part.start() + len(text)


def is_password(text: str, start: int, end: int) -> bool:
    """Whether a literal is a password, by its look and by what stands around it."""
    value = text[start:end]
    before = text[max(start - REACH, 0) : start]
    quoted = before[-1:] in ("'", '"', "`") and text[end : end + 1] == before[-1:]
    look = _look(value)
    if text[end : end + 1] == "(" or compiled(_AN_ID).search(_spelled_apart(before[-24:])):
        return False
    if look is Likeness.WEAK:
        if quoted:
            words = f"{_PASSWORD}|{_SIGN_IN}" if _follows_user_name(before) else _PASSWORD
            return _is_near(text, start, end, words, CLOSE_REACH)
        reach = CLOSE_REACH
        if compiled(r"[a-z]+\d").fullmatch(value):  # as like a name in code as a password can be
            reach //= 2
        is_told = not (value.isupper() or compiled(_IN_PASSING).search(before))
        return is_told and bool(compiled(_PASSWORD).search(_spelled_apart(before[-reach:])))
    if look is Likeness.PLAIN or _is_near(text, start, end, f"{_PASSWORD}|{_LOGIN}", REACH):
        return True
    return (quoted and before[:-1].endswith("(")) or _follows_user_name(before.rpartition("\n")[2])


def _look(value: str) -> Likeness:
    if compiled("[0-9a-f]{20,}").fullmatch(value) and len(value) != 40:  # but a commit's
        return Likeness.WEAK
    if compiled(_NO_PASSWORD).match(value) or len(compiled("[A-Za-z]").findall(value)) < 3 or is_term(value):
        return Likeness.NONE
    digits, has_symbol = len(compiled(r"\d+").findall(value)), bool(_SYMBOL.search(value))
    if compiled(_CHOSEN).fullmatch(value):
        return Likeness.LIKELY if has_symbol and len(value) >= 8 and not value.isupper() else Likeness.WEAK
    if _is_made_of_words(value):
        return Likeness.NONE
    both_cases = value not in (value.lower(), value.upper())
    jumbled = len(value) >= 8 and kind_changes(value) >= 0.4 * len(value)
    if jumbled and digits and has_symbol and both_cases:
        return Likeness.PLAIN
    is_mixed = jumbled or compiled(r"(?=.{8}).*[A-Za-z]\d+[A-Za-z]").match(value)
    if is_mixed and digits and (both_cases or has_symbol or digits >= 3):
        return Likeness.LIKELY
    if (jumbled and _SYMBOL.search(value[1:-1])) or compiled("(?=.*[2-7])[A-Z2-7]{16,}").fullmatch(value):
        return Likeness.LIKELY
    return Likeness.WEAK if digits or (jumbled and len(value) >= 10) else Likeness.NONE


def _is_made_of_words(value: str) -> bool:
    """Whether it is like `fetchToStoreV1` or `eu-west-1`. A password that a person chose has one word, or none whole."""
    if compiled(r"\W?(?:(?:[a-z]+\d*|\d+[a-z]*)[_.+-])+[a-z]*\d*[a-z]? | (?:[a-z\d]+[_.-]){2,}\w+").fullmatch(value):
        return True
    if compiled(r"[A-Za-z][_.+/-][A-Za-z\d] | \d[_.+/-][A-Za-z]").search(value):
        return share_in_words(value) >= 0.5
    return share_in_words(value) >= 0.7 and not compiled(r"[a-z][\d@$][a-z]").search(value)


def _is_near(text: str, start: int, end: int, words: str, reach: int) -> bool:
    """Whether one of the words is within reach: before it, also on an earlier line, or after it on its own line."""
    after = text[end : end + reach].partition("\n")[0]
    return bool(compiled(words).search(_spelled_apart(f"{text[max(start - reach, 0) : start]} {after}")))


def _spelled_apart(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()


def _follows_user_name(before: str) -> bool:
    """Whether a user name stands just before: in a call's arguments, in an address, or on a command line."""
    if compiled(_USER_NAME).search(before):
        return True
    command = re.search(r"(?:^|[$`;|&>(] ?)\s*[\w./-]+(?: [^\s`]+)+ [a-z][\w.-]{1,30}[ :/%][\"']?$", before)
    return bool(command and command[0].lstrip("$`;|&>( ")[:1].islower() and not _PROSE.search(command[0]))


def _is_code(text: str) -> bool:
    """Whether groups are a code. Short words have more vowels, a sentence has a small word, and a date has no letters."""
    groups = re.split("[ -]", text.lower())
    if len(groups) >= 12:
        return not _PROSE.search(text)
    odd = sum(not re.fullmatch(r"[a-z]{0,2}[aeiouy]+[a-z]{0,3}", group) for group in groups)
    return odd >= 2 and not "".join(groups).isdigit()
