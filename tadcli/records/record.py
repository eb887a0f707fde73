"""The record: a JSON object with a few known fields, and what each of them means."""

import math
import re
import unicodedata
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from tadcli.errors import TadError
from tadcli.progress import log

Record = dict[str, Any]
Row = dict[str, Any]
"""A result, such as a score or a topic. Its `kind` says which."""
Label = str | tuple[str, ...]
"""One class, or the classes of a list. An empty tuple is a label too: none of the classes."""

PREDICTION_FIELDS = (
    "prediction",
    "confidence",
    "probabilities",
    "expected_accuracy",
    "operating_point",
    "model",
    "model_folder",
    "seen",
)
DERIVED_FIELDS = ("slice", "split", "pseudo_label", "topic", *PREDICTION_FIELDS)

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


def predicted_by_tadcli(record: Record) -> bool:
    """Whether the record's prediction fields are tadcli's, and not a user's of the same names."""
    return "prediction" in record and "expected_accuracy" in record and "model" in record


def set_aside(record: Record, fields: Iterable[str]) -> Record:
    """A copy in which a user's own `model`, for example, is called `original_model`."""
    record = dict(record)
    for field in fields:
        if field in record:
            name = f"original_{field}"
            while name in record:
                name = f"original_{name}"
            record[name] = record.pop(field)
    return record


def clean_label(value: object) -> str | None:
    """The class that a label value names, or None. `1`, `1.0` and `"1"` all name "1"."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, list | dict):
        raise TadError(f"{value!r:.60} names no class. A label is a name, or a list of names.")
    if isinstance(value, bool):
        return str(value).lower()
    name = " ".join(str(value).split())
    if whole := _WHOLE_NUMBER.fullmatch(name):
        return whole[1]
    return name or None


def read_label(value: object) -> Label | None:
    """A label value of either kind. A list gives each of its classes once, in sorted order."""
    if not isinstance(value, list | tuple):
        return clean_label(value)
    names = class_names(filter(None, map(clean_label, value)))
    return tuple(names[key] for key in sorted(names))


def label_of(record: Record) -> Label | None:
    return read_label(record.get("label"))


def classes_in(label: Label) -> tuple[str, ...]:
    return (label,) if isinstance(label, str) else label


def is_multi_label(labels: Iterable[Label]) -> bool:
    """Lists that never hold more than one class are an ordinary task."""
    return any(len(classes_in(label)) > 1 for label in labels)


def class_key(label: str) -> str:
    """Equal for the spellings of one class, such as `Favor` and `FAVOR.`"""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def label_key(label: Label | Iterable[str]) -> tuple[str, ...]:
    """Equal for labels that hold the same classes, in whatever order and spelling."""
    names = (label,) if isinstance(label, str) else label
    return tuple(sorted(set(map(class_key, names))))


class LabelMerger:
    """Gives every spelling of a class the one that came first. Those of `known` come first."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.names: dict[str, str] = {}  # by class key
        self.merged: dict[str, str] = {}  # the other spellings met, each with its class
        for label in dict.fromkeys(known):
            self.name(label)

    def name(self, label: str) -> str:
        name = self.names.setdefault(class_key(label), label)
        if name != label:
            self.merged[label] = name
        return name

    def report(self) -> None:
        pairs = [f'"{label}" as "{name}"' for label, name in self.merged.items()]
        if pairs:
            shown = ", ".join(pairs[:5])
            log.info(f"Labels that differ only in letter case are one class: {shown}.")


def class_names(labels: Iterable[str]) -> dict[str, str]:
    """Each class's key, with the spelling that came first."""
    return LabelMerger(labels).names


def text_hash(text: str) -> int:
    """64 bits of a text, whatever its letter case and spacing. To compare posts, use `post_key`.

    Made-up ids and models of format 1 hold these, so the definition never changes.
    """
    plain = " ".join(text.lower().split())
    return int.from_bytes(blake2b(plain.encode(errors="replace"), digest_size=8).digest(), "little")


def slice_order(name: str) -> list[str | int]:
    """A sort key that puts t2 before t10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
