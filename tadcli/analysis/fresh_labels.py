"""The labels of sheets as a weighted sample of a period's posts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tadcli.analysis.copies import Copies
from tadcli.analysis.periods import ENOUGH_POSTS, WHOLE_SPAN, Period, count_by_period
from tadcli.analysis.posts import NO_ID, Posts, hash_ids
from tadcli.progress import log
from tadcli.records.codes import Classes
from tadcli.records.keys import post_key
from tadcli.records.record import Record, label_of
from tadcli.records.sheets import labelled_rows, restore_texts
from tadcli.records.times import BadTime, parse_time

_UNLIKELY = 3.3  # standard errors; a fair sample is this far off once in a thousand times


@dataclass(frozen=True)
class Labelled:
    """The posts of a period whose labels are scored."""

    places: np.ndarray  # among the period's posts
    labels: np.ndarray
    weights: np.ndarray | None = None  # how many posts each stands for, if they are from sheets

    def __len__(self) -> int:
        return len(self.places)


@dataclass(frozen=True)
class _Row:
    key: int
    id: int  # that of its post, where the id tells the post from its copies
    day: str | None  # if the id does not
    label: int
    weight: float  # NaN if the sheet has no weights, and so is taken for a simple random sample


class FreshLabels:
    """`posts` are records that share an id with some row of the sheets."""

    def __init__(
        self, rows: Sequence[Record], posts: Sequence[Record], classes: Classes, copies: Copies
    ) -> None:
        rows = restore_texts(rows, posts)
        weighted = weigh_sheets(rows)
        self._sheets = sum(map(bool, weighted))
        usable = [row for sheet in weighted for row in sheet]
        latest = labelled_rows(rows)
        ids = _ids_by_post(posts)
        keys = copies.keys(copies.hash([row["text"] for row in usable])).tolist()
        self._rows = []
        for row, key in zip(usable, keys, strict=True):
            post = post_key(row["text"])
            label = classes[label_of(latest[post])]
            id = ids.get((str(row.get("id")), post), NO_ID)
            day = _day_of(row) if id == NO_ID else None
            self._rows.append(_Row(key, id, day, label, row["weight"]))
        self._keys = np.array(keys, np.uint64)
        self._copies = copies
        self._matched: set[int] = set()

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, posts: Posts, period: Period | None = None) -> Labelled:
        """The rows that were drawn from these posts, and not from copies in another period.

        A post that was drawn for two sheets gets both weights.
        """
        keys = self._copies.keys(posts.hash) if self._rows else posts.hash[:0]
        first_places: dict[tuple[int, int], int] = {}
        for place in np.flatnonzero(np.isin(keys, self._keys)).tolist():
            first_places.setdefault((int(keys[place]), int(posts.id[place])), place)
            first_places.setdefault((int(keys[place]), NO_ID), place)
        labels: dict[int, int] = {}
        weights: dict[int, float] = defaultdict(float)
        for number, row in enumerate(self._rows):
            if (row.key, row.id) in first_places and _may_be_in(period, row.day):
                self._matched.add(number)
                place = first_places[row.key, NO_ID]
                labels[place] = row.label
                weights[place] += row.weight
        places = sorted(labels)
        found = np.array([weights[place] for place in places])
        found[np.isnan(found)] = len(posts) / max(len(places), 1)
        return Labelled(np.array(places, int), np.array([labels[i] for i in places], int), found)

    def labels(self) -> np.ndarray:
        return np.array([row.label for row in self._rows], int)

    def count_among(self, keys: np.ndarray) -> int:
        """How many rows have one of these post keys."""
        return int(np.isin(self._keys, keys).sum())

    def unmatched(self) -> int:
        """How many rows `find` has found no post for."""
        return len(self._rows) - len(self._matched)

    def choose_unit(self, days: Mapping[int, int], *, other_labels: bool) -> str | None:
        """The month, unless it would cut a sheet's sample into pieces. `days` counts its posts."""
        if not days:
            return None
        whole = min(sum(days.values()) / self._sheets, ENOUGH_POSTS)
        for unit in ("month", "quarter"):
            sizes = np.array(list(count_by_period(days, unit).values()))
            if np.average(sizes, weights=sizes) >= 0.8 * whole:
                return unit
            if self._sheets == 1 and not other_labels:
                return WHOLE_SPAN
        return "year"


def _day_of(row: Record) -> str | None:
    try:
        return parse_time(row.get("created_at")).date().isoformat()
    except BadTime:
        return None


def _may_be_in(period: Period | None, day: str | None) -> bool:
    if not (day and period and period.start and period.end):
        return True
    return period.start <= day <= period.end


def parse_weight(value: object) -> float | None:
    """The weight of a sheet's row that came as a record, or None if it has no valid one."""
    try:
        weight = float(str(value).replace(",", "."))
    except ValueError:
        return None
    return weight if 0 < weight < math.inf else None


def weigh_sheets(rows: Iterable[Record]) -> list[list[Record]]:
    sheets: dict[str, list[Record]] = defaultdict(list)
    for row in rows:
        sheets[row.get("sheet", "The sheet")].append(row)
    return [_weigh(name, own) for name, own in sheets.items()]


def _weigh(name: str, rows: list[Record]) -> list[Record]:
    """The labelled rows of a sheet that can be scored, each with its final weight."""
    filled = [row for row in rows if label_of(row) is not None]
    drawn = [row for row in rows if parse_weight(row.get("weight"))]
    if not drawn and any(row.get("suggestion") is not None for row in filled):
        log.warning(
            f"{name} has suggestions but no weights, so its labels are not scored: its posts are "
            "doubtful ones, and how they were chosen is unknown. `adapt` can still learn them. "
            "Put the weight column back, or draw a new sheet with `tadcli suggest`."
        )
        return []
    if not drawn:
        return [row | {"weight": math.nan} for row in filled]
    usable = [row for row in drawn if label_of(row) is not None]
    if added := len(filled) - len(usable):
        log.warning(f"{name}: {added:,} labelled rows have no weight, and are not scored.")
    # The rows are in random order, so the filled ones stand for the blank ones too.
    scale = len(drawn) / max(len(usable), 1)
    return [row | {"weight": scale * (parse_weight(row["weight"]) or 0)} for row in usable]


def _ids_by_post(posts: Iterable[Record]) -> dict[tuple[str, int], int]:
    """From a post's id and key to the hash that stands for its id among the `Posts`."""
    ids = {}
    for post in posts:
        hashed = hash_ids([post["id"]], [post["created_at"]]).astype(np.uint32)
        ids[str(post["id"]), post_key(post["text"])] = int(hashed[0])
    return ids


def find_bias(posts: Posts, labelled: Labelled, classes: Classes) -> str | None:
    """How the labelled posts differ from all posts by more than chance, if they do.

    It catches the labels of a sheet that lost its weights, or was sorted and then partly filled.
    """
    population = posts.take(~posts.suggested)
    if not len(labelled) or len(population) < 2 * len(labelled):
        return None
    weights = np.ones(len(labelled)) if labelled.weights is None else labelled.weights
    weights = weights / weights.sum()
    error = np.sqrt(weights @ weights)  # of the weighted mean of a value with deviation 1

    confidence = population.confidence.astype(np.float32)
    gap = confidence.mean() - weights @ posts.confidence[labelled.places]
    if gap > max(_UNLIKELY * error * confidence.std(), 0.02):
        return "the model is much less sure of them than of the others"
    if labelled.weights is None:
        return None
    if -gap > max(_UNLIKELY * error * confidence.std(), 0.02):
        return "the model is much surer of them than of the others"
    shares = classes.count(population.prediction) / len(population)
    gaps = classes.count(posts.prediction[labelled.places], weights) - shares
    least = np.maximum(_UNLIKELY * error * np.sqrt(shares * (1 - shares)), 0.15)
    if np.any(np.abs(gaps) > least):
        return "the model's predictions for them are unlike those for the others"
    return None
