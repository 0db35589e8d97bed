"""Reads the time at which a limit resets from a program's message. Unknown stays unknown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from itertools import product
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_OFFSETS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4, "CDT": -5, "CET": 1, "CEST": 2, "JST": 9}
_REGIONS = {"PT": "America/Los_Angeles", "ET": "America/New_York", "KST": "Asia/Seoul", "SGT": "Asia/Singapore"}
_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_JUST_PASSED = timedelta(minutes=2)  # a banner read a poll late still means today
_OLD_BANNER = timedelta(days=62)  # a date that passed so lately is not next year's
_LONGEST_BACKOFF = 60  # a shorter wait is the program's own back-off, and says nothing about the limit

_CUE = (
    r"(?:reset(?:s|ting)?|renew(?:s|ed)?|refresh(?:es|ed)?|restored|replenished|resumes?|try\sagain|retry|regain\saccess"
    r"|(?:available|messages?)(?=\s(?:again|after))(?:\sagain)?|continue\sautomatically|until|将[在于])"
)
# What joins a cue to its time, in a sentence, a header or a JSON key.
_LINK = r"""(?:[\s_-]?(?:time|stamp|date|delay|at|on|after|in|for|seconds|the|about)){0,4}["':=\s]*"""
_CLOCK = r"[,T]?\s*(?:at\s+)?(?<!\d)\d\d?(?::\d\d|\s*[ap]\.?m\b)"
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
# A day, a date and a time of day, in any order.
_MOMENT = re.compile(
    rf"""(?<!(?-i:[a-z](?=[a-z]))){_CUE}(?!\sin\s){_LINK}
    (?:[\s,T-]*(?:(?:at|on|the)\s+){{0,2}}
      (?:(?P<weekday>{"|".join(_WEEKDAYS)})(?:[a-z]{{0,3}}day|s|rs?)?\b|(?P<tomorrow>tomorrow)|today|tonight
        |(?P<iso>\d{{4}}[-/年]\d\d?[-/月]\d\d?)日?
        |(?P<figures>(?<=on\s)\d\d?[-/]\d\d?(?!\d)|\d\d?月\d\d?|\d\d?[-/.]\d\d?(?=[-/.]\d{{4}}|\.?{_CLOCK}))
         (?:[-/.](?P<year2>\d{{4}})|[.日])?
        |(?:(?P<month>{_MONTH})\.?[\s-]+(?P<day>\d\d?)(?:st|nd|rd|th)?
           |(?P<day2>\d\d?)(?:st|nd|rd|th)?[\s-]+(?:of\s+)?(?P<month2>{_MONTH}))\b(?:,?[\s-]+(?P<year>\d{{4}}))?
        |(?:(?P<named>midnight|noon)
           |(?P<hour>\d\d?)(?=:\d\d|\s*[ap]\.?m\b)(?::(?P<minute>\d\d)(?::\d\d(?:\.\d+)?)?)?\s*(?:(?P<half>[ap])\.?m\b)?))
      (?:\s*(?:\((?P<zone>[\w/+:\-\ ]+)\)
              |(?P<short>(?-i:(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|(?!AT\b)[A-Z]{{1,3}}T|UTC|Z))\b))?
    ){{1,3}}""",
    re.IGNORECASE | re.VERBOSE,
)
_UNIT = r"ms|weeks?|d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_PART = rf"(\d+(?:\.\d+)?|an?(?= ))\s*({_UNIT})(?![a-z])"
_PARTS = rf"~?(?P<parts>(?:{_PART}[\s,]*(?:and )?){{1,4}})"
_DURATION = re.compile(rf"\b(?P<cue>{_CUE}|retrying|wait|back|available)[\s:-]*{_LINK}{_PARTS}", re.I)
_COUNTDOWN = re.compile(
    rf"""{_CUE} in (\d+):(\d\d):(\d\d)|(?:retry[_-]after|resets?_(?:in|after)_seconds)["':= ]+(\d{{1,7}})\b""", re.I
)
# With no cue, a duration must stand by itself: "5h limit" is the limit's name.
_BARE_DURATION = re.compile(
    rf"(?:[·∙•|(:,—–]|\s-)\s*(?:in\s+)?{_PARTS}(?:left|remaining|to go|\)?\.?\s*(?:$|[·∙•|]))", re.I
)
_RUNNING = re.compile(r"retrying|interrupt|esc to", re.I)  # a bare duration in such a row is the time spent so far
_EPOCH = re.compile(rf"""(?:\||{_CUE}{_LINK})\s*(\d{{10}})(?:\d{{3}})?\b""", re.I)
_FURTHEST = 400 * _SECONDS["d"]


def reset_time(text: str, now: float, local: tzinfo | None = None) -> str | None:
    """When the text says that a limit resets, in ISO 8601 with an offset.

    `local` is the zone of a time that names none; None is the system's.
    """
    for match in _MOMENT.finditer(text):
        if any(match.group("hour", "named", "iso", "figures", "month", "month2")):
            try:
                return _moment(match, now, local).isoformat()
            except (ValueError, ZoneInfoNotFoundError, OSError):
                return None
    for seconds in _waits(text, now):
        if -_SECONDS["d"] < seconds < _FURTHEST:
            return datetime.fromtimestamp(round(now + seconds), UTC).astimezone(local).isoformat()
    return None


def _waits(text: str, now: float) -> Iterator[float]:
    """The seconds until the reset, by each reading of the text, the surest first."""
    for match in _EPOCH.finditer(text):
        yield int(match[1]) - now
    for match in _DURATION.finditer(text):
        if match["cue"].lower() != "retrying" or _seconds(match["parts"]) >= _LONGEST_BACKOFF:
            yield _seconds(match["parts"])
    for match in _COUNTDOWN.finditer(text):
        yield sum(int(count or 0) * unit for count, unit in zip(match.groups(), (3600, 60, 1, 1), strict=True))
    if not _RUNNING.search(text):
        for match in _BARE_DURATION.finditer(text):
            yield _seconds(match["parts"])


def _seconds(duration: str) -> float:
    parts = re.findall(_PART, re.sub(r"\ban? ", "1 ", duration.lower()))
    return sum(float(count) * (0.001 if unit == "ms" else _SECONDS[unit[0]]) for count, unit in parts)


def _zone(match: re.Match[str], local: tzinfo | None) -> tzinfo | None:
    name = (match["zone"] or match["short"] or "").strip()
    if name in ("UTC", "GMT", "Z"):
        return UTC
    if name in _OFFSETS:
        return timezone(timedelta(hours=_OFFSETS[name]))
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", name):
        return timezone(int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if "/" in name or match["short"] or name.istitle():
        return ZoneInfo(_REGIONS.get(name, name.replace(" ", "")))  # a wrap may have split the name
    return local


def _likeliest(readings: list[tuple[int, int]], year: str | None, today: date) -> date:
    """The nearest date that any reading as (month, day) gives. One that is still to come goes first."""
    years = [int(year)] if year else [today.year - 1, today.year, today.year + 1]
    days = []
    for each_year, (month, day) in product(years, readings):
        with suppress(ValueError):
            days.append(date(each_year, month, day))
    days = [day for day in days if year or day >= today - _OLD_BANNER]
    return min(days, key=lambda day: (not today <= day <= today + _OLD_BANNER, abs(day - today)))


def _moment(match: re.Match[str], now: float, local: tzinfo | None) -> datetime:
    zone = _zone(match, local)
    current = datetime.fromtimestamp(now, UTC).astimezone(zone)
    hour = int(match["hour"] or 0)
    if (match["named"] or "").lower() == "noon":
        hour = 12
    elif match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)

    def on(day: date) -> datetime:
        moment = datetime.combine(day, time(hour, int(match["minute"] or 0)), zone)
        return moment if zone else moment.astimezone()

    if match["iso"]:
        return on(date(*map(int, re.split(r"\D", match["iso"]))))
    if name := match["month"] or match["month2"]:
        month, day = _MONTHS.index(name[:3].lower()) + 1, int(match["day"] or match["day2"])
        return on(_likeliest([(month, day)], match["year"], current.date()))
    if match["figures"]:
        first, second = map(int, re.split(r"\D", match["figures"]))
        return on(_likeliest([(first, second), (second, first)], match["year2"], current.date()))
    soonest = 1 if match["tomorrow"] else 0
    days = (current.date() + timedelta(days=ahead) for ahead in range(soonest, 9))
    weekday = _WEEKDAYS.index(match["weekday"].lower()) if match["weekday"] else None
    return next(on(day) for day in days if weekday in (None, day.weekday()) and on(day) > current - _JUST_PASSED)
