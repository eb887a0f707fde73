"""Giving a model's classes the names that the posts use."""

import re
from collections.abc import Iterable, Mapping, Sequence

from tadcli.errors import TadError
from tadcli.records.record import class_key, class_names, clean_label

LabelMap = Mapping[str, str] | str  # a string reads "OLD=NEW,OLD=NEW"

NAMES_SHOWN = 10
_UNNAMED = re.compile(r"LABEL_(\d+)")  # transformers' name for a class that was given none


def rename(labels: Sequence[str], label_map: LabelMap) -> list[str]:
    new_names = {}
    known = class_names(labels)
    for old, new in _pairs(label_map):
        # A model that has the new name already was made with this map.
        if class_key(old) not in known and class_key(new) not in known:
            raise TadError(
                f'`label_map=` names "{old}", but the model\'s classes are {_listed(labels)}.'
            )
        new_names[class_key(old)] = new
    renamed = [new_names.get(class_key(label), label) for label in labels]
    if len(class_names(renamed)) < len(renamed):
        raise TadError("`label_map=` gives two classes one name. Give each class its own.")
    return renamed


def match_numbers(labels: Sequence[str], given: Iterable[str]) -> dict[str, str]:
    """LABEL_0 for the posts' 0, and so on, if every label of the posts is such a number."""
    numbers = {label: match[1] for label in labels if (match := _UNNAMED.fullmatch(label))}
    names = set(given)
    return numbers if names and names <= set(numbers.values()) else {}


def describe_mismatch(labels: Sequence[str], given: Iterable[str]) -> str | None:
    """How to map the classes, if the model and the posts each have some that the other lacks."""
    known, found = class_names(labels), class_names(given)
    only_model = [name for key, name in known.items() if key not in found]
    only_posts = sorted(name for key, name in found.items() if key not in known)
    if not (only_model and only_posts):
        return None
    numbers = match_numbers(labels, found.values())
    pairs = [f"{name}={numbers.get(name, '...')}" for name in only_model[:NAMES_SHOWN]]
    return (
        f"The model has the classes {_listed(only_model)}, and the posts have {_listed(only_posts)}"
        f'. Say which is which with `label_map="{",".join(pairs)}"`.'
    )


def _pairs(label_map: LabelMap) -> list[tuple[str, str]]:
    if isinstance(label_map, str):
        # A comma starts a pair only if an equals sign follows, so a new name may hold one.
        items = [item.partition("=")[::2] for item in re.split(r",(?=[^,=]*=)", label_map)]
    else:
        items = list(label_map.items())
    pairs = [(clean_label(old) or "", clean_label(new) or "") for old, new in items]
    if any(name in ("", "...") for pair in pairs for name in pair):
        raise TadError('Name both sides of each pair, as in `label_map="LABEL_0=ok,LABEL_1=spam"`.')
    return pairs


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in names[:NAMES_SHOWN])
    return f"{shown} and more" if len(names) > NAMES_SHOWN else shown
