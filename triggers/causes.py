"""What a provider's, a gateway's or a proxy's error means, whichever program passes it on.

These words are common in code and in talk about it. Ask only about a text that is known to be a program's own error.
"""

from __future__ import annotations

import re

from triggers.kinds import Kind
from triggers.pattern import Pattern
from triggers.profile import Rule


def _any_of(*wordings: str) -> Pattern:
    return Pattern(f"(?i){'|'.join(wordings)}")


def _status(code: str) -> str:
    """An HTTP status, and not a count of tokens, a line number or a part of an id."""
    return rf"(?<![\w.,$/-])(?<!\w:)(?<!line ){code}(?![\w/-]|[.,]\d| (?:tokens|passed|ms)\b)"


def _near(subjects: str, faults: str) -> str:
    """A subject and what is wrong with it, in either order, within one sentence."""
    subject, fault, gap = rf"\b(?:{subjects})\b", rf"\b(?:{faults})\b", r"(?:(?![.!?] |\",).){0,48}?"
    return f"{subject}{gap}{fault}|{fault}{gap}{subject}"


def _refusal(code: str, *subjects: str, unless: str) -> Pattern:
    """A request that was refused with this status, in words that merely name a subject."""
    return _any_of(rf"\A(?=.*{_status(code)})(?!.*\b(?:{unless})\b).*\b(?:{'|'.join(subjects)})\b")


_COUNT = r"\d[\d,]{3,8}"
_BUDGET = r"(?<!retry )(?<!thinking[ .])(?<!reasoning )budget(?! tokens)"
_SPENT = (
    r"exhausted|consumed|depleted|used (?:up|all)|(?:run|ran) out|out of|exceed\w*|reached|(?:in)?sufficient|not enough"
)
_NO_CREDIT = _any_of(
    _near(
        rf"credits?|(?<!load )balance|funds|wallet|allowance|spend(?:ing)?|{_BUDGET}",
        rf"{_SPENT}|too low|empty|negative|positive|zero|expired|required?|requires|limit|cap|crossed|add|buy|purchase",
    ),
    _near(
        r"billing(?! service| details)|payments?|invoices?|credit card",
        r"required|add|update|missing|invalid|declined|failed|disabled|closed|enabled?|not active|inactive|limit|cap",
    ),
    r"\b(?:no|any|enough|more) (?:\w+ )?(?:credits?|funds|balance|payment)\b|over budget|can only afford|available balance",
    r"insufficient (?:\w+ )?quota|out of extra usage|(?:key|cost) (?:limit|cap)|billing (?:error|issue|problem)",
    r"credit balance|balance(?: is|:) \W{0,2}0\b|used up your|(?:pack|package|plan) (?:is )?used up",
    r"(?:subscription|trial|plan|package)(?: period)? (?:has |is |was )?(?:been )?(?:expired|ended|lapsed|inactive)",
    r"no active (?:subscription|plan)|arrear|overdue|past due|unpaid|delinquent|in good standing|\b(?:recharge|top.?up)\b",
    r"(?:余额|额度|积分).{0,4}(?:不足|用尽|用完|耗尽|失败)|欠费|充值|残高.{0,2}不足",
)
_THROTTLED = _any_of(
    _status("429"),
    r"rate.?limit(?!\w* (?:service|server|backend))|too.?many.?req|throttl|cool(?:ing)?.?down",
    r"limiting requests|(?:tokens|requests) per (?:min|hour|day)|too many tokens, please wait",
)
_FULL_CONTEXT = _any_of(
    _near(
        # Not a field's name, as in `"message":` or `messages.3`, nor the context of a Go request.
        r"(?:context(?! deadline| cancel)|prompts?|inputs?(?! should| image)|conversation|history|messages?)(?![\"'\[]|\.\w)"
        r"|token count|(?:total|number of) tokens|(?:content|sequence) length",
        r"too (?:long|large|big|lengthy)|(?<!deadline )(?<!retries )exceed\w*(?! the (?:safety|time))|overflow\w*|is full"
        r"|(?:longer|greater|larger|bigger) than|beyond|out of room|(?:above|over) the|(?:not|cannot|n.t) fit|only supports",
    ),
    r"max(?:imum)? (?:number of |allowed )?(?:context|prompt|input|model|seq(?:uence)?).(?:len|window|size|tokens)",
    r"context.?(?:length|window|size|limit).{0,24}(?:exceed|reached|full|too small|only)|configured context size|\bn ctx\b",
    r"(?<!output )(?<!completion )tokens? limit (?:exceeded|reached)|exceed\w* (?:the )?model\S* (?:token limit|max)",
    r"\d tokens\b.{0,20}(?:more than|exceeds|>) .{0,24}\d|range of input length",
    r"decoded body exceeds|than max tokens|too large for model",
    r"(?:reduce|shorten) (?:the (?:length|size) of )?(?:the|your) (?:messages|prompt|input|conversation)",
    # A server that takes the prompt from the room for the reply finds less than none left.
    r"too many (?:input |total )?(?:tokens|text bytes)|max new tokens`? must be <=|max tokens must be at least 1, got -",
    r"(?:request|payload) (?:entity |body |size )?(?:is )?(?:too (?:large|big)|exceeds the max)",
    r"(?:上下文|输入|prompt).{0,8}(?:超|过长)|超.{0,10}上下文",
    _status("413"),
)
_LIMITED = _any_of(
    _status("402"),
    r"(?<!disk )quota|resource.{0,12}exhausted|usage.?(?:limit|cap|exceeded)|exhausted your|(?:tier|limit)\b.{0,30}exhausted",
    r"(?:monthly|weekly|daily|hourly) (?:\w+ )?(?:cap|limit)|(?:hit|reached) your .{0,30}limit|(?:使用|用量)上限|限额",
)
_LOST_LOGIN = _any_of(
    _status("401"),
    _near(
        r"(?:api|access|secret|subscription|virtual).?key|(?:this|your) key|credentials?|jwt|sso|authorization header"
        r"|(?:o?auth\w*|access|api|bearer|security|session|refresh|id|server|your) token(?! limit| count)",
        r"expired|revoked|invalid(?:ated)?(?! request| argument)|(?<!model )not (?:valid|found|recogni[sz]ed|set|exist)|no longer"
        r"|incorrect|wrong|bad(?! request| gateway)|missing|rejected"
        r"|blocked|unavailable|leaked|deleted|deactivated|disabled|required",
    ),
    _near(r"token|session|log.?in|sign.?(?:in|on)|key", r"expired|revoked|not be refreshed"),
    r"unauthori[sz]ed|(?:un|not )authenticated|(?:auth\w*|log.?in|sign.?in) (?:error|fail|required|is required)",
    r"failed to (?:authenticate|sign in|log ?in)|(?:sign|log)(?:ging|ing)?.?(?:back )?in (?:again|to continue)|\bre.?auth",
    r"(?:not|must be) (?:logged|signed) in|(?:logged|signed) out|please (?:sign|log).?in|(?<![\w/])/login\b|`\w+ login\b",
    r"\b(?:sso|auth|az|azd|application-default) login|sign.on session|\bno (?:\w+ ){0,2}(?:api.?key|credentials|auth)\b",
    r"(?:unable to|could not|failed to) (?:locate|load|resolve|refresh|retrieve|obtain|validate) (?:\w+ ){0,2}"
    r"(?:credentials|token)\b|token refresh failed|(?:token|key) is (?:invalid|blocked)|unregistered callers",
    r"invalid (?:grant|rapt|client token|token(?! id))|unrecognized client|\bAADSTS\d|signature we calculated",
    r"credentials? (?:provider |unavailable )?error|default azure credential",
    r"(?:令牌|密钥|登录).{0,4}(?:过期|无效|失效)|无效的.{0,4}(?:令牌|密钥)",
)
_ABOUT_MONEY = _refusal(
    "40[03]",
    rf"credits?|balance|funds|wallet|billing|payment|prepaid|spend|{_BUDGET}|free tier|trial|included usage",
    unless="supported|available|unsupported",
)
_ABOUT_SIZE = _refusal(
    "4(?:00|22)",
    r"context (?:window|length|size|of)|more tokens than|token limit",
    rf"(?:(?:tokens|sequence)\b.{{0,30}}\b{_COUNT}|{_COUNT} tokens)\b.{{0,60}}\b{_COUNT}",
    unless="output|completion|max tokens|budget tokens",
)
_ABOUT_LOGIN = _refusal(
    "403",
    r"key|token|credentials?|session|signature|log.?in|sign.?in|authenticat\w+",
    unless="access to|permission to|not allowed|scopes?|region|country",
)
_JOINT = re.compile(r"(?<=[A-Za-z])_(?=[A-Za-z])|(?<=[a-z])(?=[A-Z][a-z])")

NO_CREDIT = Rule(id="no-credit", kind="rate_limit", match=_NO_CREDIT)
# The first that matches wins. Bedrock throttles with "too many tokens", and some gateways refuse an empty account with a 401.
CAUSES = (
    NO_CREDIT,
    Rule(id="rate-limited", kind="rate_limit", match=_THROTTLED),
    Rule(id="overflow", kind="ceiling", match=_FULL_CONTEXT),
    Rule(id="rate-limited", kind="rate_limit", match=_LIMITED),
    Rule(id="login", kind="api_error", match=_LOST_LOGIN, login=True),
    Rule(id="no-credit", kind="rate_limit", match=_ABOUT_MONEY),
    Rule(id="overflow", kind="ceiling", match=_ABOUT_SIZE),
    Rule(id="login", kind="api_error", match=_ABOUT_LOGIN, login=True),
)


def cause_of(*readings: str) -> Rule | None:
    """The cause that any reading of one error names. A code such as `ExpiredToken` or `expired_token` is read as words."""
    texts = [_JOINT.sub(" ", text) for text in readings]
    return next((rule for rule in CAUSES if any(map(rule.match.search, texts))), None)


def kind_of(error: str) -> Kind:
    cause = cause_of(error)
    return cause.kind if cause else "api_error"
