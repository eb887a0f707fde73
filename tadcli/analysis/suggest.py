"""Which newer posts are most worth a person's time to label."""

import heapq
from collections.abc import Iterable

import numpy as np

from tadcli.errors import TadError
from tadcli.models.predictor import Predictor
from tadcli.models.task import softmax
from tadcli.progress import log
from tadcli.records.files import replayable
from tadcli.records.jsonl import batched
from tadcli.records.keys import post_key, uniform
from tadcli.records.record import DERIVED_FIELDS, Record, text_hash
from tadcli.records.splits import split_of
from tadcli.records.times import parse_time
from tadcli.text.vocabulary import Vocabulary
from tadcli.text.words import words

POOL = 4000  # posts that are weighed against each other
RECENT = 1 / 3  # the share of the newer posts that counts as recent


def suggest(
    records: Iterable[Record], predictor: Predictor, n: int = 100, seed: int = 0
) -> list[Record]:
    """Recent trans posts, best first, with an empty `label` and the model's `suggestion`."""
    pool = _recent(replayable(records), predictor, n, seed)
    if not pool:
        raise TadError(
            "There are no newer posts to suggest. Pass unlabelled posts, or sliced ones."
        )
    texts = [record["text"] for record in pool]
    logits = predictor.model.logits(texts)
    likeness = _word_likeness(texts)
    chosen = _cover(likeness, 1 - predictor.model.task.margins(softmax(logits)), n)
    if len(chosen) < n:
        log.info(f"Only {len(chosen)} distinct posts can be suggested.")
    return [_blank(pool[i], predictor.model.card.labels[logits[i].argmax()]) for i in chosen]


def _recent(records: Iterable[Record], predictor: Predictor, n: int, seed: int) -> list[Record]:
    """A sample of the latest trans posts, without repeats or posts whose label is known."""
    times = [
        _when(record, place) for place, record in enumerate(records) if split_of(record) == "trans"
    ]
    wanted = max(round(RECENT * len(times)), 5 * n)
    since = sorted(times)[-wanted] if wanted < len(times) else (-np.inf, 0)
    held_out = {text_hash(record["text"]) for record in records if split_of(record) == "test"}
    recent = (r for i, r in enumerate(records) if split_of(r) == "trans" and _when(r, i) >= since)
    pool: dict[int, tuple[float, Record]] = {}
    for batch in batched(recent):
        marks = predictor.model.seen.marks([record["text"] for record in batch])
        for record, mark in zip(batch, marks, strict=True):
            plain = " ".join(word for word in words(record["text"]) if word != "rt")
            if plain and mark != "label" and text_hash(record["text"]) not in held_out:
                pool.setdefault(text_hash(plain), (uniform(post_key(plain), seed), record))
        pool = dict(heapq.nsmallest(POOL, pool.items(), key=lambda item: item[1][0]))
    return [record for _, record in pool.values()]


def _when(record: Record, place: int) -> tuple[float, int]:
    time = record.get("created_at") and parse_time(record["created_at"], True)
    return time.timestamp() if time else 0.0, place


def _word_likeness(texts: list[str]) -> np.ndarray:
    """The cosine of TF-IDF vectors, (posts, posts)."""
    bags = Vocabulary(grow=True).count(texts)
    bags.data = np.log((1 + len(texts)) / np.bincount(bags.indices))[bags.indices].astype(
        np.float32
    )
    products = (bags @ bags.T).toarray()
    lengths = np.sqrt(products.diagonal())
    return products / lengths / lengths[:, None]


def _cover(likeness: np.ndarray, doubt: np.ndarray, n: int) -> list[int]:
    """Greedily, the posts that best stand for all the doubtful ones (facility location).

    A post gains nothing from the posts that an earlier choice stands for, which keeps them varied.
    """
    covered, chosen = np.zeros(len(doubt)), list[int]()
    stale = [(-np.inf, post) for post in range(len(doubt))]  # a gain only ever falls
    while stale and len(chosen) < n:
        post = heapq.heappop(stale)[1]
        gain = doubt[post] * np.maximum(likeness[post] - covered, 0) @ doubt
        if stale and gain < -stale[0][0]:
            heapq.heappush(stale, (-gain, post))
        else:
            chosen.append(post)
            covered = np.maximum(covered, likeness[post])
    return chosen


def _blank(record: Record, guess: str) -> Record:
    first = {"id": record.get("id"), "text": record["text"], "label": None, "suggestion": guess}
    rest = {
        f: value for f, value in record.items() if f not in first and f not in DERIVED_FIELDS[2:]
    }
    return first | rest
