"""The record: a JSON object with a few known fields, and what each of them means."""

import math
import re
import unicodedata
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from tadcli.errors import TadError

Record = dict[str, Any]
Row = dict[str, Any]
"""A result, such as a score or a topic. Its `kind` says which."""

PREDICTION_FIELDS = ("prediction", "confidence", "expected_accuracy", "model", "seen")
DERIVED_FIELDS = ("slice", "split", "pseudo_label", "topic", *PREDICTION_FIELDS)

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


def clean_label(value: object) -> str | None:
    """The class that a label value names, or None. `1`, `1.0` and `"1"` all name "1"."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, list | dict):
        raise TadError(f"The label {value!r:.60} is not one class. Give each post a single label.")
    name = str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else name or None


def label_of(record: Record) -> str | None:
    return clean_label(record.get("label"))


def class_key(label: str) -> str:
    """Equal for the spellings of one class, such as `Favor` and `FAVOR.`"""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def class_names(labels: Iterable[str]) -> dict[str, str]:
    """Each class's key, with the spelling that came first."""
    names: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        names.setdefault(class_key(label), label)
    return names


def text_hash(text: str) -> int:
    """64 bits of a text, whatever its letter case and spacing. To compare posts, use `post_key`.

    Made-up ids and models of format 1 hold these, so the definition never changes.
    """
    plain = " ".join(text.lower().split())
    return int.from_bytes(blake2b(plain.encode(errors="replace"), digest_size=8).digest(), "little")


def slice_order(name: str) -> list[str | int]:
    """A sort key that puts t2 before t10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]
