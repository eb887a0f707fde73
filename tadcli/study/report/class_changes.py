"""The classes of a multi-label task that appear, vanish, or are used differently than at first."""

from collections.abc import Iterator

from tadcli.analysis.decay import History
from tadcli.analysis.intervals import Interval
from tadcli.analysis.results import Score
from tadcli.study.report.blocks import (
    Entry,
    Finding,
    Table,
    change,
    level,
    percent,
    sentences,
    spaced,
)
from tadcli.study.report.decay_verdict import OTHER_FALSE_ALARMS
from tadcli.text.listing import list_some

LEAST_FACTOR = 3  # a smaller change of a class's share is usual from one period to the next
MOST_NAMED, MOST_PERIODS = 4, 5


def _share(score: Score, label: str) -> Interval:
    shares = score.class_shares or {}
    if label in shares:
        return Interval(*shares[label])
    return Interval.of_share(0, score.labels)


def _periods(history: History) -> list[Score]:
    return [score for score in history.measured if score.class_shares is not None]


def find_changes(scores: list[Score]) -> dict[str, Interval]:
    """The clear and large changes of share from the first period to the last, largest first."""
    if len(scores) < 2:
        return {}
    first, last = scores[0], scores[-1]
    labels = sorted({*(first.class_shares or ()), *(last.class_shares or ())})
    changes = {}
    for label in labels:
        before, after = _share(first, label), _share(last, label)
        moved = after.minus(before)
        wide = moved.with_tail(OTHER_FALSE_ALARMS / len(labels))  # shared among the classes
        smaller, larger = sorted([before.value, after.value])
        if (wide.low > 0 or wide.high < 0) and larger >= LEAST_FACTOR * smaller:
            changes[label] = moved
    return dict(sorted(changes.items(), key=lambda item: -abs(item[1].value)))


def _longest(histories: list[History]) -> list[Score]:
    """The labels are the same for every model, so the longest history speaks for all."""
    return max(map(_periods, histories), key=len, default=[])


def tables(histories: list[History]) -> Iterator[Table]:
    scores = _longest(histories)
    shown = spaced(scores, MOST_PERIODS)
    body: list[list[Entry]] = []
    for label, moved in find_changes(scores).items():
        shares = [level(_share(score, label).value, None) for score in shown]
        body.append([label, *shares, change(moved)])
    if body:
        header = ["label", *(f">{score.slice}" for score in shown), ">change"]
        note = "The share of the posts that are labelled with the class, and its change in points."
        yield Table("Classes whose use has changed", header, body, note)


def judge_class_changes(histories: list[History]) -> Iterator[Finding]:
    scores = _longest(histories)
    labels = list(find_changes(scores))
    if not labels:
        return
    first, last = scores[0], scores[-1]
    late = [label for label in labels if _share(first, label).value == 0]
    if late:
        shares = [f"“{label}” is on {percent(_share(last, label).value)}" for label in late]
        yield Finding(
            f"No labelled post of {first.slice} has {_name(late)}, which came later.",
            sentences(
                f"Of the posts of {last.slice}, {list_some(shares, MOST_NAMED)}.",
                "A model learns a new class only from new labels.",
            ),
            "caution",
        )
    others = [label for label in labels if label not in late]
    if others:
        moves = [
            f"“{label}” from {percent(_share(first, label).value)} to "
            f"{percent(_share(last, label).value)}"
            for label in others
        ]
        yield Finding(
            f"The use of {_name(others)} has changed.",
            sentences(
                f"In shares of the posts of {first.slice} and {last.slice}: "
                f"{list_some(moves, MOST_NAMED)}.",
                "Either the posts have changed, or the way they are labelled.",
            ),
            "caution",
        )


def _name(labels: list[str]) -> str:
    return f"the class “{labels[0]}”" if len(labels) == 1 else f"{len(labels)} classes"
