"""Dates, times of day and durations, as people write them. Each is a number of days; a date counts from 1970."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta

from wiregrad.engine.data.recipe import Kind

_SECONDS_A_DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()
LAST_SHORT_YEAR = 2040
"""A year of two digits lies in the hundred years up to this one."""
# English, German, French and Spanish, by the start that tells them apart.
_MONTH_NAMES = "jan jän ene|feb fév fev|mar mär mrz|apr avr abr|may mai|jun juin|jul juil|"
_MONTH_NAMES += "aug aoû aou ago|sep|oct okt|nov|dec dez déc dic"
_MONTHS = {start: number for number, starts in enumerate(_MONTH_NAMES.split("|"), 1) for start in starts.split()}
_WORD = r"[^\W\d_]{3,10}\.?"
_CLOCK = r"(?P<h>\d{1,2})[:h](?P<min>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]\.?m\.?)?"
_ZONE = r"(?: ?(?:z|utc|gmt))?(?: ?(?P<sign>[+-])(?P<zh>[01]\d):?(?P<zm>\d\d)?)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_DAYS = (
    r"(?P<y>\d{4})(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)",
    rf"(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)(?P=mark) ?{_YEAR}",
    rf"(?:{_WORD},? )?(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[ -]?(?P<name>{_WORD}),?[ -]?{_YEAR}",
    rf"(?:{_WORD},? )?(?P<name>{_WORD}) (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{{4}})",
    r"(?P<y>[12]\d{3})(?P<m>\d\d)(?P<d>\d\d)",
)
_MONTH_WITH_POINT = re.compile(r"(?P<m>0[1-9]|1[012])\.(?P<y>(?:19|20)\d\d)")
_LONGER_PERIODS = (
    r"(?P<y>[12]\d{3})[-/m](?P<m>\d\d)",
    r"(?P<m>\d\d?)[/-](?P<y>[12]\d{3})",
    _MONTH_WITH_POINT.pattern,
    rf"(?P<name>{_WORD})(?: (?=\d{{4}})|-){_YEAR}",
    r"(?P<y>[12]\d{3})[ -]?q(?P<q>[1-4])",
    r"q(?P<q>[1-4])[ /-]?(?P<y>[12]\d{3})",
)
_DATES = [re.compile(form) for form in (*(rf"{d}(?:(?:t|,? ){_CLOCK}{_ZONE})?" for d in _DAYS), *_LONGER_PERIODS)]
# What a spreadsheet shows of a date that has lost its format. These are the years from 1982 to 2036.
_SERIAL, _SERIAL_OF_1970 = re.compile(r"[34]\d{4}([.,]\d+)?"), 25_569
_DATE_NAME = re.compile(r"(?<![a-z])date(?![a-z])|Date(?![a-z])|DATE|(?i:datum|^day$)")
_TIME = re.compile(_CLOCK)
_SPAN = re.compile(r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?(?P<parts>\d+(?::[0-5]\d){1,2}(?:[.,]\d+)?)")
_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)(?![a-su-z])"
_AMOUNTS = re.compile(rf"(?:p(?![^t]*m))?t?(?:{_AMOUNT},? ?t?)+")


def kind_of(cells: list[str], name: str) -> Kind | None:
    """What most of these cells are, if that is one of the three. None of them is a gap."""

    def most(test: Iterable[object]) -> bool:
        return 2 * sum(map(bool, test)) > len(cells)

    texts = [cell.lower() for cell in cells]
    if most(text.isdecimal() or _SERIAL.fullmatch(text) for text in texts) and not _DATE_NAME.search(name):
        return None  # 20240131 and 45322 could be any numbers.
    if most(map(_MONTH_WITH_POINT.fullmatch, texts)) and not any(text.startswith("0") for text in texts):
        return None  # 11.2024 could be too.
    if most(not math.isnan(_date(text, "dmy")) or possible_orders(text) for text in texts):
        return "date"
    # One span that no clock shows makes durations of them all.
    if most(map(_TIME.fullmatch, texts)) and not any(_SPAN.fullmatch(t) and math.isnan(_time(t)) for t in texts):
        return "time"
    # A number with one unit, such as 5 m, may as well be a length.
    spelled = [len(re.findall(_AMOUNT, text)) + text.startswith("p") for text in texts if _AMOUNTS.fullmatch(text)]
    is_spelled = 2 * len(spelled) > len(cells) and max(spelled) > 1
    return "duration" if is_spelled or most(map(_SPAN.fullmatch, texts)) else None


def orders_shown(cells: Iterable[str], kind: Kind) -> set[str]:
    """The orders of the parts that some cell allows, and no other."""
    if kind == "duration":
        return {"ms"} if any(cell.count(":") == 2 for cell in cells) else set()
    shown = set()
    for found in filter(None, map(_DATES[1].fullmatch, map(str.lower, cells))) if kind == "date" else ():
        first, second = int(found["a"]), int(found["b"])
        if _may_begin_with_year(found):
            shown |= {"ymd"} if first > 31 else set()
        elif second > 12 >= first:
            shown.add("mdy")
        elif first > 12 >= second or found["mark"] == ".":
            shown.add("dmy")
    return shown


def _may_begin_with_year(found: re.Match[str]) -> bool:
    """As 25-04-13 may. With slashes or points, that is too rare to ask about."""
    short = [found[part] for part in "aby" if len(found[part]) == 2]
    return found["mark"] == "-" and len(short) == 3 and int(found["b"]) <= 12 and 1 <= int(found["y"]) <= 31


def has_short_years(cells: Iterable[str]) -> bool:
    matches = (form.fullmatch(cell.lower()) for cell in cells for form in _DATES)
    return any(len(found["y"]) == 2 for found in matches if found)


def days(cell: str, kind: Kind, order: str | None) -> float:
    """NaN for what is none of that kind, or could be either of two dates."""
    text = cell.lower()
    return _date(text, order) if kind == "date" else _time(text) if kind == "time" else _duration(text, order)


def possible_orders(cell: str) -> list[str]:
    found = _DATES[1].fullmatch(cell.lower())
    orders = ("dmy", "mdy", *["ymd"] * _may_begin_with_year(found)) if found else ()
    return [order for order in orders if not math.isnan(_date(cell.lower(), order))]


def spell(value: float, kind: Kind) -> str:
    seconds = round(value * _SECONDS_A_DAY)
    if kind != "date":
        return f"{'-' * (seconds < 0)}{abs(seconds) // 3600}:{abs(seconds) // 60 % 60:02}:{abs(seconds) % 60:02}"
    try:
        return str(datetime(1970, 1, 1) + timedelta(seconds=seconds)).removesuffix(" 00:00:00")
    except OverflowError:
        return f"{value:.6g} days after 1970"


def _date(text: str, order: str | None) -> float:
    if _SERIAL.fullmatch(text):
        return float(text.replace(",", ".")) - _SERIAL_OF_1970
    found = next(filter(None, (form.fullmatch(text) for form in _DATES)), None)
    if not found:
        return math.nan
    parts = found.groupdict()
    if order == "ymd" and "a" in parts and len(parts["y"]) == 2:
        parts |= {"y": parts["a"].zfill(2), "a": parts["y"]}
    year, month, day = int(parts["y"]), int(parts.get("m") or 0), int(parts.get("d") or 1)
    if len(parts["y"]) == 2:
        year = LAST_SHORT_YEAR - (LAST_SHORT_YEAR - year) % 100
    if "name" in parts:
        month = _MONTHS.get(parts["name"][:4]) or _MONTHS.get(parts["name"][:3], 0)
    elif "q" in parts:
        month = 3 * int(parts["q"]) - 2
    elif "a" in parts:
        day, month = (int(parts[name]) for name in ("ba" if order == "mdy" else "ab"))
        if order is None and (day != month or _may_begin_with_year(found)):
            return math.nan
    try:
        whole = date(year, month, day).toordinal() - _EPOCH
    except ValueError:
        return math.nan
    if not parts.get("h"):
        return whole
    offset = int(parts["sign"] + "1") * (60 * int(parts["zh"]) + int(parts["zm"] or 0)) if parts["sign"] else 0
    return whole + _on_the_clock(found) - offset * 60 / _SECONDS_A_DAY


def _time(text: str) -> float:
    return _on_the_clock(found) if (found := _TIME.fullmatch(text)) else math.nan


def _on_the_clock(found: re.Match[str]) -> float:
    hours, rest = int(found["h"]), 60 * int(found["min"]) + float((found["s"] or "0").replace(",", "."))
    if found["half"]:
        hours = hours % 12 + 12 * found["half"].startswith("p") if hours <= 12 else 99
    seconds = 3600 * hours + rest
    return seconds / _SECONDS_A_DAY if seconds <= _SECONDS_A_DAY else math.nan


def _duration(text: str, order: str | None) -> float:
    if found := _SPAN.fullmatch(text):
        parts = [float(part.replace(",", ".")) for part in found["parts"].split(":")]
        has_hours = len(parts) == 3 or (order != "ms" and parts[1].is_integer())
        seconds = sum(part * 60 ** (1 + has_hours - place) for place, part in enumerate(parts))
        return float(found["days"] or 0) + (-seconds if found["minus"] else seconds) / _SECONDS_A_DAY
    if not _AMOUNTS.fullmatch(text):
        return math.nan
    return sum(float(amount) * _UNITS[unit[0]] for amount, unit in re.findall(_AMOUNT, text)) / _SECONDS_A_DAY
