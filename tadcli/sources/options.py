"""The options of `collect` as keyword arguments, checked and sorted into their three groups."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from datetime import datetime
from typing import Any

from tadcli.errors import TadError
from tadcli.records.times import AmbiguousTime, BadTime, parse_time
from tadcli.sources.layout import Layout
from tadcli.sources.live.request import Request
from tadcli.sources.rules import Rules

_FIELD_OF_OPTION = {"sheet": "sheets", "lang": "languages", "include_private": "private"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "none": ""}


class BadOption(TadError):
    """An option has a value that it cannot take, or does not go with another."""

    exit_status = 2


def parse_options(
    options: Mapping[str, Any], layout: Layout | None = None, rules: Rules | None = None
) -> tuple[Layout, Rules, Request]:
    """`layout` and `rules` with these options applied. An option that is None is not given."""
    groups: list[Any] = [layout or Layout(), rules or Rules(), Request()]
    group_of = {field.name: index for index, group in enumerate(groups) for field in fields(group)}
    for name, value in options.items():
        field = _FIELD_OF_OPTION.get(name, name)
        if field not in group_of:
            raise BadOption(f'collect has no option "{name}".')
        if value is None:
            continue
        if name in _PARSERS:
            try:
                value = _PARSERS[name](value)
            except (TypeError, ValueError) as error:
                raise BadOption(f"`{name}=`: {error}.") from None
        index = group_of[field]
        groups[index] = replace(groups[index], **{field: value})
    return groups[0], groups[1], groups[2]


def check_options(has_files: bool, layout: Layout, rules: Rules, request: Request) -> None:
    """Refuse options that do not go together."""
    feeds = request.feeds()
    if len(feeds) > 1 or (feeds and (has_files or request.hydrate)):
        raise BadOption("Give files or one live source, not several.")
    if not request.is_live and (request.base_url or request.resume):
        raise BadOption("`base_url=` and `resume=` go with a live source or `hydrate=True`.")
    if request.full_archive and not request.x_search:
        raise BadOption("`full_archive=True` goes with `x_search=`.")
    if layout.text == "" or "" in feeds.values():
        raise BadOption("`text=` and the live sources take a value that is not empty.")
    if rules.since and rules.until and rules.since >= rules.until:
        raise BadOption("`since=` must be earlier than `until=`.")


def _parse_list(value: str | Iterable[object]) -> list[str]:
    return [value] if isinstance(value, str) else [str(each) for each in value]


def _parse_comma_list(value: str | Iterable[object]) -> list[str]:
    names = ",".join(_parse_list(value)).split(",")
    return [name.strip() for name in names if name.strip()]


def _parse_label(value: object) -> str:
    """A column, or several 0/1 columns with commas between them."""
    return ",".join(_parse_list(value)) if isinstance(value, list | tuple) else str(value)


def _parse_time(value: object) -> datetime:
    try:
        return parse_time(value)
    except AmbiguousTime as error:
        raise BadTime(f"{error}. Write it as YYYY-MM-DD") from None


def _parse_renames(value: Mapping[object, object] | str | Iterable[str]) -> dict[str, str]:
    if isinstance(value, Mapping):
        return {str(old): "" if new is None else str(new) for old, new in value.items()}
    renames = {}
    for rule in _parse_list(value):
        if rule.count("=") != 1:
            raise ValueError("write OLD=NEW or OLD,OLD=NEW, once for each new label")
        olds, new = rule.split("=")
        for old in olds.split(","):
            renames[old] = new.strip()
    return renames


def _parse_encoding(value: str) -> str | None:
    if not value:
        return None
    try:
        "".encode(value)  # refuses codecs that are not for text, such as base64
        return codecs.lookup(value).name
    except LookupError, ValueError:
        raise ValueError(f"{value} is no encoding. Try utf-8, cp1251 or gbk") from None


def _parse_separator(value: str) -> str:
    separator = _SEPARATOR_NAMES.get(value, value)
    if len(separator) > 1 or separator in ('"', "\r", "\n"):
        raise ValueError("give one character, `tab` or `none`")
    return separator


def _parse_count(value: object) -> int:
    if not str(value).isdecimal() or int(str(value)) < 1:
        raise ValueError("give a whole number from 1 up")
    return int(str(value))


_PARSERS: dict[str, Any] = {
    "text": str,
    "label": _parse_label,
    "time": str,
    "id": str,
    "prediction": str,
    "score": str,
    "score_of": str,
    "keep": _parse_comma_list,
    "separator": _parse_separator,
    "label_separator": _parse_separator,
    "encoding": _parse_encoding,
    "sheet": _parse_list,
    "since": _parse_time,
    "until": _parse_time,
    "lang": _parse_comma_list,
    "relabel": _parse_renames,
    "hashtags": _parse_count,
    "limit": _parse_count,
}
