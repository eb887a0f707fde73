"""Posts inside other JSON: listed by a wrapper, or each in an envelope."""

from collections.abc import Iterator
from typing import Any

from tadcli.sources.columns.cells import is_prose, unwrap
from tadcli.sources.columns.names import TEXT_NAMES, TIME_NAMES, WEAK_TEXT_NAMES, plain, words_of
from tadcli.sources.post import Item

LIST_NAMES = set("data posts feed statuses tweets results records items rows orderedItems".split())
"""Fields under which a reply or an export usually lists its posts."""

MAX_DEPTH = 5

# What stands under a name with one of these words is about the post, and is not the post.
_CONTEXT = set(
    "user users author authors owner account profile from sender quoted quote parent root "
    "retweeted referenced reply replies comments includes attachments media card embed place "
    "error errors".split()
)
_PRIVATE_CHATS = ("personal", "private", "saved", "bot_chat", "direct")
_LOOKED_AT = 20  # elements of a list


def is_context(name: str) -> bool:
    return not _CONTEXT.isdisjoint(words_of(name))


def leaves(item: Item, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The path and value of each field, inside objects too, except those that are context."""
    for name, value in item.items():
        value = unwrap(value)
        if name == "data" and type(value) is list and value:  # Facebook's posts
            name, value = "data.0", value[0]
        if type(value) is not dict:
            yield f"{prefix}{name}", value
        elif depth < MAX_DEPTH and not is_context(name):
            yield from leaves(value, f"{prefix}{name}.", depth + 1)


def inner_objects(item: Item, depth: int = 0) -> Iterator[Item]:
    """The objects that this one may be an envelope for, outer ones first."""
    for name, value in item.items():
        if type(value) is dict and value and not is_context(name):
            yield value
            if depth < MAX_DEPTH:
                yield from inner_objects(value, depth + 1)


def has_text(item: Item) -> bool:
    """Whether the object itself has a text under a usual name, other than a title."""
    names = {plain(name) for name, value in item.items() if type(value) is str}
    return not names.isdisjoint(TEXT_NAMES - WEAK_TEXT_NAMES)


def find_named_list(item: Item) -> list[Item] | None:
    """The posts under a usual name, such as `data`."""
    if "text" in item:
        return None
    for name, value in item.items():
        if name not in LIST_NAMES or not _is_list_of_objects(value):
            continue
        if not value and has_text(item) and "message" not in item:
            continue
        if not _are_parts_of(item, value):
            return value
    return None


def find_list(item: Item) -> list[Item] | None:
    """The posts in an object that has no text: a whole table, or a list under any name."""
    if rows := _read_table(item):
        return rows
    if any(plain(name) in TEXT_NAMES and type(value) is str for name, value in item.items()):
        return None
    lists = [
        value
        for holder in (item, *inner_objects(item))
        for value in holder.values()
        if _is_list_of_objects(value)
        and any(map(_holds_text, value[:_LOOKED_AT]))
        and not _are_parts_of(item, value)
    ]
    return max(lists, key=len, default=None)


def is_private_chat(wrapper: Item) -> bool:
    """Telegram and Discord name the kind of a chat, and Meta lists the people in one."""
    channel = wrapper.get("channel")
    kind = channel.get("type") if type(channel) is dict else wrapper.get("type")
    return str(kind).lower().startswith(_PRIVATE_CHATS) or "participants" in wrapper


def _is_list_of_objects(value: object) -> bool:
    return type(value) is list and all(type(each) is dict for each in value)


def _holds_text(item: Item) -> bool:
    for path, value in leaves(item):
        name = plain(path.rpartition(".")[2])
        if type(value) is str and (name in TEXT_NAMES or is_prose(value)):
            return True
    return False


def _has_time(item: Item) -> bool:
    return any(plain(path.rpartition(".")[2]) in TIME_NAMES for path, _ in leaves(item))


def _are_parts_of(item: Item, elements: list[Item]) -> bool:
    """Whether the object is a post after all: it has the time, and they have one text at most."""
    if not any(plain(name) in TIME_NAMES for name in item):
        return False
    first = elements[:_LOOKED_AT]
    return not any(map(_has_time, first)) and sum(map(_holds_text, first)) <= 1


def _read_table(item: Item) -> list[Item] | None:
    """The rows of a table in one of the layouts in which pandas writes JSON."""
    names, rows = item.get("columns"), item.get("data")
    if type(names) is list and type(rows) is list and all(type(row) is list for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    values = list(item.values())
    if all(type(value) is list for value in values) and TEXT_NAMES & set(map(plain, item)):
        is_by_column = len(set(map(len, values))) == 1 and not _is_list_of_objects(values[0])
        if is_by_column:
            return [dict(zip(item, row, strict=True)) for row in zip(*values, strict=True)]
    if not all(type(value) is dict and value for value in values):
        return None
    first = values[0]
    if all(map(str.isdecimal, first)) and all(value.keys() == first.keys() for value in values):
        return [{name: item[name][row] for name in item} for row in first]
    if all(any(map(str.isdigit, key)) for key in item) and all(map(_holds_text, values[:5])):
        return [{"id": key} | value for key, value in item.items()]
    return None
