"""Judges whether a name stands for a secret, and whether the value beside it is one."""

import itertools
import re
from enum import Enum
from functools import cache, lru_cache


class Evidence(Enum):
    """What a value's surroundings say of it. The less they say, the more it must look like a secret itself."""

    NONE = 0
    HINT = 1  # key = ...
    PIN = 2  # only digits count
    TOKEN = 3  # api_key = ...
    PASSWORD = 4  # DB_PASS = ...
    CERTAIN = 5  # IDENTIFIED BY ...


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "pwd", "pass", "psk", "mnemonic")
_TOKEN_ENDINGS = ("secret", "token", "credential", "credentials", "creds")
_LOOKALIKES = _words("bypass compass surpass overpass lowpass highpass oldpwd")
_HINTS = _words("auth authorization sig signature salt pepper pat hmac cookie sid sessionid secrets keys tokens")
_SECRET_KEYS = _words(
    """api access secret private priv auth account encryption encrypt decryption enc crypto cipher signing sign master
    license licence client app application service subscription shared preshared hmac jwt aes deploy admin webhook
    consumer recovery unseal"""
)
_PLAIN_KEYS = _words("partition sort primary foreign cache public pub idempotency row hash range object s3 lookup host")
_QUALIFIERS = _words("prod production staging stage dev test live old new base value data hex b64 plain confirmation")
_DESCRIBING = _words(
    """id ids name names file path dir url uri endpoint count type length len size limit hash digest field header prefix
    ref arn ttl expiry expires at policy algorithm version label env fingerprint regex pattern"""
)
_ORDINARY = _words(
    """none null nil true false yes no undefined empty unset string str text bytes int bool boolean number any varchar
    required optional missing invalid incorrect wrong correct valid expired hidden masked redacted enabled disabled
    changed updated unchanged reset failed passed skipped denied ok on off set input value unknown todo tbd weak strong
    bearer basic read write include omit same-origin inherit default auto prompt ask stdin description type example"""
)
_SECRET_VARIABLES = _words("seed otp totp login dsn webhook phrase private headers")
_DEFAULTS = _words("password postgres changeme localhost development production testing sandbox minioadmin placeholder")
_TECHNICAL = re.compile(
    r"(?i)(?<![a-z])(?:sha\d|md5|utf\d|base\d\d|oauth\d|argon2|pbkdf2|[ex]d?25519|aes\d|rsa\d|x509|i18n|k8s|e2e|auth0|ipv\d"
    r"|1password|web3|python\d|u?int\d|float\d|win32|[rhe]s256|http\d|sqlite3|boto3|psycopg\d|log4j|route53|[xar][a-z]*64)"
)
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+")
_SPEAKABLE = r"(?i:(?!.*[^aeiouy]{4}|.*q[^ul])(?=.*[aeiouy])).{3,} | [A-Z]?[a-z]{3}$"
_PLACEHOLDER = re.compile(
    r"""\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d|env:\w+)$ | \$[{(] | \#?\{[{\w].*\}$ | \{\{ | <[\w .|%=/-]*(?:>|$) | %\w+%$
      | %(?:\(\w+\))?[sdvq]$ | \[redacted | [\W_xX]*$ | (?i:your|my)[_ -](?i:[a-z_ -]*(?:here|key|token|password))$""",
    re.VERBOSE,
)
_PATH = re.compile(r"(?:~|\.{1,2})/|/[a-z_.-]+(?:/|$)|/Users/|[A-Z]:\\|(?:https?|op|file)://|arn:")
_CODE = re.compile(
    r"""[\[({=] | [&*!:@]?[A-Za-z_][\w.:?>-]*(?:[(\[](?:$|[\w"'`.$&*+,: -]*(?:[()\[\]]|$)) | <\w+[>,])
      | [$@]?[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,2})+\W*$ | [&*:$][A-Za-z_]+$""",
    re.VERBOSE,
)
_TERM = re.compile(
    r"""(?:(?:sha|md|aes|rsa|hs|rs|es|utf|base|argon|pbkdf|ed|x|oauth|rfc|iso|uuid|pkcs|wpa|tls|ipv|u?int|v|chacha)
          [-.\#v]?\d[\d.]*(?:id|url|[a-z])?(?:[-/+][a-z]+\d*)* | \d+\+
        | \d[\d.,+]{0,6}-?(?:[kmhsd]|[kmg]i?b|ms|min|fa|bits?|bytes?|chars?) | \d{1,4}(?:-[a-z]+)+ | \d{4}-\d\d-\d\d[\dtz:.+-]*
        | \d+(?:[.,/:-]\d+)+ | \w+\.(?:py|[jt]sx?|json|ya?ml|env|txt|pem|md)(?::\d+)*
        )$""",
    re.VERBOSE | re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d]+(?:[-'/.][^\W\d]+)*[.:!?…]*$")
_VARIABLE_ENDINGS = ("assword", "asswd", "oken", "Key", "redentials", "auth")
_ABOUT_SECRETS = re.compile(r"pass|pwd|secret|token|key|cred|hash", re.IGNORECASE)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """A verbose pattern. Most runs need few of them, and compiling them all would slow each command's start."""
    return re.compile(pattern, re.VERBOSE)


@lru_cache(maxsize=1024)
def evidence_of(name: str) -> Evidence:
    """What a variable's, a flag's or a column's name says of its value."""
    words = [word.lower() for word in _NAME_PARTS.findall(name)]
    while len(words) > 1 and (words[-1] in _QUALIFIERS or words[-1].isdigit()):
        words.pop()
    if not words:
        return Evidence.NONE
    if words[-2:] == ["secret", "id"] or name in ("PASS", "pass"):
        return Evidence.HINT
    if words[-1] in _DESCRIBING:
        return Evidence.NONE
    evidence = _evidence_of_word(words[-1].rstrip("0123456789"), words[-2] if len(words) > 1 else "")
    if evidence is Evidence.NONE and any(
        _evidence_of_word(b, a).value >= Evidence.TOKEN.value for a, b in itertools.pairwise(["", *words])
    ):
        return Evidence.HINT
    return evidence


def _evidence_of_word(word: str, before: str) -> Evidence:
    if word in _LOOKALIKES:
        return Evidence.NONE
    if word.endswith(_PASSWORD_ENDINGS) or word == "pw":
        return Evidence.PASSWORD
    if word == "pin":
        return Evidence.PIN
    if word.endswith(_TOKEN_ENDINGS):
        return Evidence.TOKEN
    if word.endswith("key"):
        sort = word.removesuffix("key") or before
        if sort in _SECRET_KEYS:
            return Evidence.TOKEN
        return Evidence.NONE if sort in _PLAIN_KEYS else Evidence.HINT
    return Evidence.HINT if word in _HINTS else Evidence.NONE


def kind_changes(token: str) -> int:
    """How often a digit, a capital or a small letter follows one of another kind."""
    return len(compiled(r"[a-z]+|[A-Z]+|\d+").findall(compiled(r"[\W_]").sub("", token))) - 1


def is_random(token: str) -> bool:
    """Whether a token is a secret by its look alone. Hashes and ids have one case, after their first letter."""
    has_all_kinds = all(compiled(kind).search(token, 1) for kind in ("[a-z]", "[A-Z]", r"\d"))
    if not has_all_kinds or token.count("/") > len(token) // 12:
        return False
    return kind_changes(token) >= 0.45 * len(token) and share_in_words(token) < 0.75


def share_in_words(token: str) -> float:
    """How much of a token is runs of letters that could be spoken."""
    parts = compiled("[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(token)
    return sum(len(part) for part in parts if compiled(_SPEAKABLE).match(part)) / len(token)


def _looks_generated(value: str) -> bool:
    if len(value) < 10 or " " in value or re.match("(?:[a-z]{2,}-){2}[a-z]*[0-9]", value):  # a name with a hash
        return False
    if len(re.findall(r"\d+", value)) >= 3 and re.search(r"[A-Za-z]\d+[A-Za-z]", value):
        return True
    return len(value) >= 16 and kind_changes(value) >= 0.55 * len(value)


def _is_phrase_of_secret(value: str, evidence: Evidence) -> bool:
    """Tells a passphrase from a label or a message, such as "Enter your password"."""
    if evidence is Evidence.TOKEN and not re.search(r"\d", value):
        return value.islower() and not _ABOUT_SECRETS.search(value) and len(value) >= 20
    is_sentence = re.fullmatch(r"[A-Z][a-z]+(?: [\w',-]+)+[.:!?]?", value) and not re.search(r"[A-Za-z]\d", value)
    return not is_sentence


def _is_word_of_secret(value: str, evidence: Evidence, literal: bool) -> bool:
    """Whether a value of letters alone is a secret. Most often it is a word of the sentence, or a variable."""
    if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value):
        return False
    if literal:
        return evidence is Evidence.PASSWORD or len(value) >= 6
    is_passphrase = value.count("-") >= (2 if len(value) >= 20 else 3)
    return _looks_generated(value) or (is_passphrase and evidence is Evidence.PASSWORD)


def is_secret(value: str, evidence: Evidence, quoted: bool, literal: bool) -> bool:
    """Whether a value is a secret. `literal` says that it stands where a variable or a word of prose would not."""
    if evidence is Evidence.NONE or _PLACEHOLDER.match(value) or value.lower().rstrip(".!?:") in _ORDINARY:
        return False
    if evidence is Evidence.CERTAIN:
        return True
    if len(value) < 4 or _PATH.match(value) or _TERM.match(value) or (not quoted and _CODE.match(value)):
        return False
    if evidence is Evidence.PIN:
        return value.isdigit()
    if evidence is Evidence.HINT:
        return _looks_generated(value)
    if " " in value:
        return _is_phrase_of_secret(value, evidence)
    if value.isdigit():
        return evidence is Evidence.PASSWORD or len(value) >= 8
    if _WORD.match(value):
        return _is_word_of_secret(value, evidence, literal)
    return True


def is_secret_name(name: str) -> bool:
    """Whether a variable of this name may hold a secret."""
    words = [word.lower() for word in _NAME_PARTS.findall(name)]
    if not words or words[-1] in _DESCRIBING or name in ("PWD", "OLDPWD"):
        return False
    return evidence_of(name) is not Evidence.NONE or not _SECRET_VARIABLES.isdisjoint(words)


def is_setting(value: str) -> bool:
    """Whether a value is a path, an address, a placeholder or a term, whatever its variable is called."""
    is_link = value.startswith("http") and len(value) > 60  # as long as a webhook's
    return bool(_PLACEHOLDER.match(value) or _TERM.match(value) or (_PATH.match(value) and not is_link))


def is_default(value: str) -> bool:
    """Whether it is a stock password or an everyday word, which would be masked wherever it is said."""
    return value.lower() in _ORDINARY or value.lower() in _DEFAULTS


def is_term(value: str) -> bool:
    """Whether it is a technical term, such as `OAuth2Client` or `SHA-256`."""
    return bool(_TERM.match(value) or _TECHNICAL.search(value))


def is_plain_word(value: str) -> bool:
    """Whether it is a word, and not a variable that holds a secret, as in `password = new_password`."""
    return not ("_" in value or _ABOUT_SECRETS.fullmatch(value) or value.endswith(_VARIABLE_ENDINGS))
