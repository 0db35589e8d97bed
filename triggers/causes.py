"""What a provider's, a gateway's or a proxy's error means, whichever program passes it on.

These words are common in code and in talk about it. Ask only about a text that is known to be a program's own error.
"""

from __future__ import annotations

from triggers.kinds import Kind
from triggers.pattern import Pattern
from triggers.profile import Rule


def _any_of(*wordings: str) -> Pattern:
    return Pattern(f"(?i){'|'.join(wordings)}")


def _status(code: str) -> str:
    """An HTTP status, and not a count of tokens, a line number or a part of an id."""
    return rf"(?<![\w.,$/-])(?<!\w:)(?<!line ){code}(?![\w/-]|[.,]\d| (?:tokens|passed|ms)\b)"


_NO_CREDIT = _any_of(
    r"payment.?required|insufficient.?(?:\w+.)?(?:credits?|balance|funds|quota)|credit.balance|available balance",
    r"(?:out of|not enough|more|no|enough|add|purchase) (?:\w+ )?(?:credits?|funds)\b|can only afford",
    r"out of (?:budget|extra usage)|exceeded.?(?:\w+ )?budget|over budget|budget.?(?:has been |was |is )?exceeded",
    r"(?:credits?|balance|budget|funds|allowance)\b.{0,24}(?:exhausted|depleted|used up|too low|insufficient|run out)",
    r"(?:used|exhausted) (?:up )?(?:all )?(?:of )?(?:your|its|available) .{0,30}(?:credits|balance|allowance)",
    r"(?:spend(?:ing)?|credit|billing|budget|cost).(?:hard.)?(?:cap|limit)|key limit exceeded",
    r"billing.?(?:error|not.active|disabled)|billing (?:account )?(?:to be|is not|has not been) (?:enabled|active)",
    r"arrearage|overdue.(?:payment|balance)|account is in good standing|\b(?:recharge|top.up) your|negative balance",
    r"余额不足|额度不足|额度已用尽|欠费",
)
_THROTTLED = _any_of(
    _status("429"),
    r"rate.?limit(?!\w* (?:service|server|backend))|too.?many.?req|throttl",
    r"limiting requests|(?:tokens|requests) per (?:min|hour|day)",
    r"too many tokens, please wait",
)
_FULL_CONTEXT = _any_of(
    r"(?:prompt|input|conversation|messages?) (?:is |are |was )?too (?:long|large)|prompt exceeds max",
    r"max(?:imum)?.(?:context|prompt|(?:allowed )?input|model|sequence).(?:len|window|size|tokens)|max_prompt_tokens",
    r"context.?(?:length|window|size|limit).{0,24}(?:exceed|reached|full|overflow|too small)|context.overflow",
    r"(?:exceed\w*|(?:longer|greater|larger|more) than|overflows|out of room in|fit in\w*)[ _]"
    r"(?:[\w'’,-]+ ){0,5}context(?:\b(?! deadline)|_)",
    r"when context (?:the )?overflows|context length of only|configured context size|context is too large",
    r"(?:input|prompt) token count.{0,40}exceeds|(?:input|prompt) (?:tokens|length)\b.{0,30}exceed|range of input length",
    r"reduce the length of the (?:messages|prompt|input)|exceeded model token limit|token limit exceeded",
    r"too many (?:input |total )?(?:tokens|text bytes)|too large for model|max_new_tokens`? must be <=",
    r"request.(?:entity.|body.)?too.large|payload too large|tokens_limit_reached|上下文.{0,8}超|超.{0,10}上下文",
    _status("413"),
)
_LIMITED = _any_of(
    _status("402"),
    r"(?<!disk )quota|resource.{0,12}exhausted|usage.?(?:limit|cap|exceeded)",
    r"(?:monthly|weekly|daily|hourly) (?:\w+ )?(?:cap|limit)|exhausted your|been exhausted|(?:hit|reached) your .{0,30}limit",
)
_LOST_LOGIN = _any_of(
    _status("401"),
    r"unauthori[sz]ed|unauthenticated|authentication.?(?:error|fail|required)|failed to (?:authenticate|sign in|log ?in)",
    r"(?:sign|log)(?:ging|ing)?.?in again|re-?authenticat|reauth\b|not (?:logged|signed) in|(?:logged|signed) out",
    r"please (?:sign|log).?in|(?<![\w/])/login\b|\b(?:sso|auth|az|azd|application-default) login",
    r"(?:\btoken|session|credentials?|login|sign-in|\bkey)\b.{0,50}(?:expired|revoked|not be refreshed)",
    r"(?:(?:access|auth|bearer|security|session|refresh) token|credentials?|api.?key)\b.{0,30}(?:invalid|not valid|disabled)",
    r"(?:invalid|incorrect|missing|expired|\bno).(?:\w+[ -]){0,2}"
    r"(?:api.?key|credentials|subscription key|(?:access|auth|bearer|refresh) token)",
    r"invalid_(?:grant|rapt|token)|expired.?(?:token|key)|UnrecognizedClient|InvalidClientTokenId|\bAADSTS\d",
    r"(?:unable to|could not|failed to) (?:locate|load|resolve|refresh) (?:\w+ ){0,2}(?:credentials|token)|token refresh failed",
    r"CredentialsProviderError|DefaultCredentialsError|DefaultAzureCredential|default credentials were not found",
    r"invalid proxy server token",
)

NO_CREDIT = Rule(id="no-credit", kind="rate_limit", match=_NO_CREDIT)
# The first that matches wins. Bedrock throttles with "too many tokens", and some gateways refuse an empty account with a 401.
CAUSES = (
    NO_CREDIT,
    Rule(id="rate-limited", kind="rate_limit", match=_THROTTLED),
    Rule(id="overflow", kind="ceiling", match=_FULL_CONTEXT),
    Rule(id="rate-limited", kind="rate_limit", match=_LIMITED),
    Rule(id="login", kind="api_error", match=_LOST_LOGIN, login=True),
)


def cause_of(*readings: str) -> Rule | None:
    """The cause that any reading of one error names."""
    return next((rule for rule in CAUSES if any(rule.match.search(text) for text in readings)), None)


def kind_of(error: str) -> Kind:
    cause = cause_of(error)
    return cause.kind if cause else "api_error"
