"""Topics, and their course over time."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import fisher_exact

from tadcli.analysis.periods import Period, comparable_periods, periods_of
from tadcli.analysis.results import Topic, TopicQuality, TopicSlice, as_rows
from tadcli.errors import TadError
from tadcli.models.settings import Settings
from tadcli.models.topic_model import TopicModel
from tadcli.models.topic_words import coherence, diversity
from tadcli.progress import log
from tadcli.records.files import replayable
from tadcli.records.jsonl import batched
from tadcli.records.keys import post_keys
from tadcli.records.record import Record, Row

FIT_SAMPLE = 100_000
COHERENCE_SAMPLE = 4000
EXAMPLES = 3
SLICE_WORDS = 6
TREND_RATIO = 1.5
FALSE_TRENDS = 0.01  # at most the chance that some steady topic is called emerging or fading


@dataclass(frozen=True)
class _Counts:
    posts: np.ndarray  # (topics, periods), by each post's top topic
    distinct: np.ndarray  # the same, with the copies of a post counted once
    words: csr_array  # (topics * periods, words), the posts of each cell that hold each word
    examples: list[list[str]]


def track_topics(
    records: Iterable[Record],
    model: TopicModel | None = None,
    settings: Settings = Settings(),
    *,
    every: str | None = None,
    day_first: bool | None = None,
) -> list[Row]:
    """Each topic, its share of each period, and the quality of them all.

    Without a model, one is fitted on every split and then thrown away.
    """
    records = replayable(records)
    periods, period_of = periods_of(records, every, day_first)
    if not len(period_of):
        raise TadError("There are no posts to find topics in. Name a file, or pipe records in.")
    if model is None:
        from tadcli.learning.vae_training import fit_topics

        model = fit_topics(_sample(records, len(period_of), FIT_SAMPLE, settings.seed), settings)
    counts = _count(records, period_of, len(periods), model)
    if not counts.posts.any():
        raise TadError("The posts hold none of the VAE's words. Leave out `vae=` to fit a new one.")

    compared = comparable_periods([period.name for period in periods], counts.distinct.sum(axis=0))
    topics = [
        Topic(
            topic=topic,
            words=words,
            share=float(counts.posts[topic].sum() / counts.posts.sum()),
            trend=_trend(counts.distinct[:, compared], topic),
            examples=counts.examples[topic],
        )
        for topic, words in enumerate(model.card.top_words)
    ]
    sample = _sample(records, len(period_of), COHERENCE_SAMPLE, settings.seed)
    return as_rows([*topics, *_courses(counts, periods, compared, model), _quality(model, sample)])


def _sample(records: Iterable[Record], total: int, size: int, seed: int) -> list[str]:
    chosen = np.random.default_rng(seed).random(total) < size / total
    return [record["text"] for record, wanted in zip(records, chosen, strict=True) if wanted]


def _count(
    records: Iterable[Record], period_of: np.ndarray, periods: int, model: TopicModel
) -> _Counts:
    shape = len(model), periods
    cell_count = len(model) * periods
    words = csr_array((cell_count, len(model.words)), dtype=np.float32)
    examples = _Examples(len(model))
    all_cells, all_keys = [], []
    done = 0
    for batch in batched(records, 16_384):
        texts = [record["text"] for record in batch]
        bags = model.bags(texts)
        mixtures = model.mixtures(bags)
        with_words = np.flatnonzero(mixtures.any(axis=1))
        cells = mixtures.argmax(axis=1)[with_words] * periods + period_of[done + with_words]
        ones = np.ones(len(cells), np.float32)
        words += csr_array((ones, (cells, with_words)), (cell_count, len(batch))) @ bags
        examples.add(texts, bags, mixtures)
        all_cells.append(cells.astype(np.int32))
        all_keys.append(post_keys(texts)[with_words])
        done += len(batch)
    cells = np.concatenate(all_cells)
    key_and_period = np.concatenate(all_keys) + (cells % periods).astype(np.uint64)
    first_copies = np.unique(key_and_period, return_index=True)[1]
    return _Counts(
        np.bincount(cells, minlength=cell_count).reshape(shape),
        np.bincount(cells[first_copies], minlength=cell_count).reshape(shape),
        words,
        examples.texts(),
    )


class _Examples:
    """The posts that are most purely of each topic. No two hold the same words."""

    def __init__(self, topics: int) -> None:
        self._best: list[dict[bytes, tuple[float, str]]] = [{} for _ in range(topics)]

    def add(self, texts: list[str], bags: csr_array, mixtures: np.ndarray) -> None:
        top = np.where(mixtures.any(axis=1), mixtures.argmax(axis=1), -1)
        for topic, best in enumerate(self._best):
            members = np.flatnonzero(top == topic)
            ranked = members[np.argsort(-mixtures[members, topic], kind="stable")]
            for post in ranked[: 4 * EXAMPLES]:
                words = bags.indices[bags.indptr[post] : bags.indptr[post + 1]]
                best.setdefault(words.tobytes(), (mixtures[post, topic], texts[post]))
            kept = heapq.nlargest(EXAMPLES, best.items(), key=lambda item: item[1][0])
            self._best[topic] = dict(kept)

    def texts(self) -> list[list[str]]:
        return [[text for _, text in best.values()] for best in self._best]


def _trend(posts: np.ndarray, topic: int) -> Literal["emerging", "fading"] | None:
    """From the first period to the last, if chance would hardly do that to any of the topics."""
    if posts.shape[1] < 2:
        return None
    own = posts[topic, [0, -1]]
    totals = posts[:, [0, -1]].sum(axis=0)
    if fisher_exact([own, totals - own]).pvalue >= FALSE_TRENDS / len(posts):
        return None
    before, after = own / totals
    if after >= TREND_RATIO * before:
        return "emerging"
    if before >= TREND_RATIO * after:
        return "fading"
    return None


def _courses(
    counts: _Counts, periods: list[Period], compared: list[int], model: TopicModel
) -> Iterator[TopicSlice]:
    """A topic's words in a period are those that its posts there use more than all posts do."""
    usual_shares = counts.words.sum(axis=0) / counts.posts.sum()
    for topic, number in product(range(len(model)), compared):
        cell = topic * len(periods) + number
        span = slice(*counts.words.indptr[cell : cell + 2])
        words, used = counts.words.indices[span], counts.words.data[span]
        expected = counts.posts[topic, number] * usual_shares[words]
        keyness = np.where(used > 1, used * np.log(used / expected), 0)
        order = np.lexsort((words, -keyness))[:SLICE_WORDS]
        posts = int(counts.posts[:, number].sum())
        yield TopicSlice(
            topic=topic,
            slice=periods[number].name,
            start=periods[number].start,
            end=periods[number].end,
            n=posts,
            share=float(counts.posts[topic, number] / posts),
            words=[model.words[words[i]] for i in order if keyness[i] > 0],
        )


def _quality(model: TopicModel, texts: list[str]) -> TopicQuality:
    top_words = model.card.top_words
    collapsed: set[int] = set()
    for a, b in combinations(range(len(top_words)), 2):
        if len(set(top_words[a]) & set(top_words[b])) > len(top_words[a]) / 2:
            collapsed |= {a, b}
    if collapsed:
        log.warning(
            f"{len(collapsed)} of the {len(top_words)} topics have collapsed: most of their words "
            "are another topic's too. Try fewer `topics=`, or more posts."
        )
    numbers = np.array([[model.vocabulary.index[word] for word in words] for words in top_words])
    return TopicQuality(
        topics=len(top_words),
        coherence=coherence(model.bags(texts), numbers),
        diversity=diversity(numbers),
        collapsed=sorted(collapsed),
    )
