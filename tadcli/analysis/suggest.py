"""A sample of the newer posts to label, which both measures a model and teaches it.

Doubtful posts are likelier to be drawn. Each row's weight undoes that, so the labels give unbiased
scores (active inference: Zrnic and Candès 2024).
"""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

import numpy as np

from tadcli.analysis.candidates import fetch, find_eligible
from tadcli.analysis.periods import comparable_periods, periods_of
from tadcli.errors import TadError
from tadcli.models.predictor import Predictor
from tadcli.progress import log
from tadcli.records.files import replayable
from tadcli.records.record import (
    PREDICTION_FIELDS,
    Record,
    classes_in,
    clean_label,
    label_key,
    read_label,
    set_aside,
)

POOL = 4000  # the most posts of a period that the model reads
LEAST_DOUBT = 0.15  # keeps the posts that the model is sure of in the draw


def suggest(
    records: Iterable[Record],
    predictor: Predictor | None = None,
    n: int = 100,
    seed: int = 0,
    *,
    every: str | None = None,
    day_first: bool | None = None,
) -> list[Record]:
    """`n` posts in random order, with an empty `label`, the model's `suggestion` and a `weight`.

    The input is one period, unless it has slices: then that is the newest that is not for testing.
    With `every`, each period gets a sample of `n`. Without a predictor, the predictions that the
    records carry are used.
    """
    records = replayable(records, check=False)
    keys, eligible, sliced = find_eligible(records, predictor.model if predictor else None)
    if not predictor and not eligible.any():
        raise TadError(
            'No newer post has a "prediction". Pass `model=`, or `collect` a log of its answers.'
        )
    if not eligible.any():
        raise TadError(
            "There are no newer posts to suggest. Pass unlabelled posts, or sliced ones."
        )
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(eligible)]
    if every or sliced:
        members = _choose_periods(records, eligible, every, day_first, sliced)
    pools = [_draw_pool(places, keys, max(POOL, 2 * n), rng) for places in members]
    posts = fetch(records, [place for pool in pools for place in pool])

    sheet = []
    for pool in pools:
        rows = _draw_rows([posts[place] for place in pool], list(pool.values()), predictor, n, rng)
        if len(rows) < n:
            log.info(f"A period has too few distinct posts to draw {n:,}: only {len(rows):,}.")
        sheet += rows
    period = "" if len(pools) == 1 else f", in {len(pools)} periods"
    log.info(
        f"Drew {len(sheet):,} of {sum(map(len, members)):,} posts{period}. Fill in their labels."
    )
    return [sheet[i] for i in rng.permutation(len(sheet))]


def _choose_periods(
    records: Iterable[Record],
    eligible: np.ndarray,
    every: str | None,
    day_first: bool | None,
    sliced: bool,
) -> list[np.ndarray]:
    """The places of the eligible posts of each period that gets a sample."""
    periods, period_of = periods_of(records, None if sliced else every, day_first)
    numbers, sizes = np.unique(period_of[eligible], return_counts=True)
    names = [periods[number].name for number in numbers]
    chosen = comparable_periods(names, sizes) or list(range(len(names)))
    if not every:
        chosen = chosen[-1:]
        log.info(f"Drawing from {names[chosen[0]]}, the newest period that is not for testing.")
    return [np.flatnonzero(eligible & (period_of == numbers[i])) for i in chosen]


def _draw_pool(
    places: np.ndarray, keys: np.ndarray, size: int, rng: np.random.Generator
) -> dict[int, float]:
    """The places of distinct posts, each with the number of posts that it stands for."""
    _, first, copies = np.unique(keys[places], return_index=True, return_counts=True)
    chances = inclusion_probabilities(copies.astype(float), size)
    chosen = draw_systematically(chances, rng.permutation(len(first)), rng)
    weights = copies[chosen] / chances[chosen]
    return dict(sorted(zip(places[first[chosen]].tolist(), weights.tolist(), strict=True)))


def _draw_rows(
    posts: list[Record],
    copies: list[float],
    predictor: Predictor | None,
    n: int,
    rng: np.random.Generator,
) -> list[Record]:
    if predictor and predictor.model.card.multi_label:
        return _draw_lists(predictor.annotate(posts), copies, n, rng)
    if not predictor and any(isinstance(post["prediction"], list) for post in posts):
        return _draw_lists(posts, copies, n, rng)
    if predictor:
        probabilities = predictor.model.predict_proba([post["text"] for post in posts])
    else:
        probabilities = _logged_probabilities(posts)
    chosen, weights = draw_sample(probabilities, np.array(copies), n, rng)
    drawn = [posts[place] for place in chosen]
    if predictor:
        drawn = predictor.annotate(drawn)
    return list(map(_make_row, drawn, weights.tolist(), strict=True))


def _draw_lists(
    posts: list[Record], copies: list[float], n: int, rng: np.random.Generator
) -> list[Record]:
    chosen, weights = draw_sample_of_lists(posts, np.array(copies), n, rng)
    rows = [
        _make_row(posts[place], weight)
        for place, weight in zip(chosen, weights.tolist(), strict=True)
    ]
    for row in rows:
        row["suggestion"] = list(classes_in(read_label(row["suggestion"]) or ()))
    return rows


def draw_sample_of_lists(
    predicted: list[Record], copies: np.ndarray, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """As `draw_sample`, where a post's doubt is the chance that its predicted list is wrong.

    The draw walks through the lists, sorted by their commonest classes.
    """
    keys = [label_key(read_label(post["prediction"]) or ()) for post in predicted]
    commonest = Counter(chain.from_iterable(keys)).most_common()
    ranks = {name: rank for rank, (name, _) in enumerate(commonest)}
    doubts = 1 - _confidences(predicted).clip(0, 1)
    strata = [sorted(map(ranks.__getitem__, key)) for key in keys]
    order = sorted(range(len(keys)), key=lambda place: (strata[place], doubts[place]))
    return _draw(doubts, np.array(order), copies, n, rng)


def _confidences(posts: list[Record]) -> np.ndarray:
    given = [post.get("confidence") for post in posts]
    return np.array([value if isinstance(value, int | float) else 0.5 for value in given], float)


def _logged_probabilities(posts: list[Record]) -> np.ndarray:
    """A column for each predicted class, and a last one for whatever class came second."""
    names = [clean_label(post["prediction"]) or "" for post in posts]
    _, answers = np.unique(names, return_inverse=True)
    confidence = _confidences(posts).clip(0.5, 1)
    probabilities = np.zeros((len(posts), answers.max() + 2))
    probabilities[np.arange(len(posts)), answers] = confidence
    probabilities[:, -1] = 1 - confidence
    return probabilities


def draw_sample(
    probabilities: np.ndarray, copies: np.ndarray, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The places of `n` posts, and how many posts each stands for.

    The draw walks through the posts by predicted class and margin, so that it holds each
    kind of post in its due share.
    """
    ranked = np.sort(probabilities, axis=1)
    margins = ranked[:, -1] - ranked[:, -2]
    order = np.lexsort((margins, probabilities.argmax(axis=1)))
    return _draw((1 - margins) ** 2, order, copies, n, rng)


def _draw(
    doubts: np.ndarray, order: np.ndarray, copies: np.ndarray, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    chances = inclusion_probabilities(copies * (LEAST_DOUBT + doubts), n)
    chosen = draw_systematically(chances, order, rng)
    return chosen, copies[chosen] / chances[chosen]


def inclusion_probabilities(sizes: np.ndarray, n: int) -> np.ndarray:
    """Chances in proportion to the sizes that sum to `n`, except that none passes 1."""
    if n >= len(sizes):
        return np.ones(len(sizes))
    certain = np.zeros(len(sizes), bool)
    while True:
        chances = np.where(certain, 1, sizes * (n - certain.sum()) / sizes[~certain].sum())
        if chances.max() <= 1:
            return chances
        certain |= chances > 1


def draw_systematically(
    chances: np.ndarray, order: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Madow's method: lay the chances end to end in this order, and step along them by 1."""
    ends = np.cumsum(chances[order])
    steps = rng.random() + np.arange(round(ends[-1]))
    return order[np.searchsorted(ends, steps, side="right").clip(max=len(order) - 1)]


def _make_row(record: Record, weight: float) -> Record:
    row = {
        "id": record.get("id"),
        "text": record["text"],
        "label": None,
        "suggestion": record["prediction"],
        "weight": round(weight, 4),
    }
    for field, value in set_aside(record, ("suggestion", "weight")).items():
        if field not in row and field not in (*PREDICTION_FIELDS, "pseudo_label"):
            row[field] = value
    return row
