"""Topics, and their course over time."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import combinations, product

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import fisher_exact

from tadcli.analysis.periods import periods_of, without_stubs
from tadcli.errors import TadError, require_gensim
from tadcli.models.settings import Settings
from tadcli.models.topic_model import TopicModel
from tadcli.progress import log
from tadcli.records.files import replayable
from tadcli.records.jsonl import batched
from tadcli.records.record import Record, Row

FIT_SAMPLE = 100_000
COHERENCE_SAMPLE = 4000
EXAMPLES = 3
SLICE_WORDS = 6
TREND_RATIO = 1.5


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
    names, periods = periods_of(records, every, day_first)
    if not len(periods):
        raise TadError("There are no posts to find topics in. Name a file, or pipe records in.")
    if model is None:
        from tadcli.learning.vae_training import fit_topics

        model = fit_topics(_sample(records, len(periods), FIT_SAMPLE, settings.seed), settings)
    posts, counts, examples = _count(records, periods, len(names), model)
    if not posts.any():
        raise TadError("The posts hold none of the VAE's words. Leave out --vae to fit a new one.")

    dated = without_stubs(names, posts.sum(axis=0))
    rows: list[Row] = [
        {
            "kind": "topic",
            "topic": topic,
            "words": words,
            "share": float(posts[topic].sum() / posts.sum()),
            "trend": _trend(posts[:, dated], topic),
            "examples": examples[topic],
        }
        for topic, words in enumerate(model.card.top_words)
    ]
    rows += _courses(posts, counts, names, dated, model)
    sample = _sample(records, len(periods), COHERENCE_SAMPLE, settings.seed)
    return [*rows, _quality(model, sample)]


def _sample(records: Iterable[Record], total: int, size: int, seed: int) -> list[str]:
    chosen = np.random.default_rng(seed).random(total) < size / total
    return [record["text"] for record, wanted in zip(records, chosen, strict=True) if wanted]


def _count(
    records: Iterable[Record], periods: np.ndarray, period_count: int, model: TopicModel
) -> tuple[np.ndarray, csr_array, list[list[str]]]:
    """Posts by their top topic and period, the words of each such cell, and example posts."""
    cells = len(model) * period_count
    posts, counts = (
        np.zeros(cells, np.int64),
        csr_array((cells, len(model.words)), dtype=np.float32),
    )
    best: list[dict[bytes, tuple[float, str]]] = [{} for _ in range(len(model))]
    done = 0
    for batch in batched(records, 16_384):
        texts = [record["text"] for record in batch]
        bags = model.bags(texts)
        mixtures = model.mixtures(bags)
        worded = np.flatnonzero(mixtures.any(axis=1))
        top = mixtures.argmax(axis=1)[worded]
        cell = top * period_count + periods[done + worded]
        posts += np.bincount(cell, minlength=cells)
        counts += (
            csr_array((np.ones(len(cell), np.float32), (cell, worded)), (cells, len(batch))) @ bags
        )
        for topic, kept in enumerate(best):
            members = worded[top == topic]
            for post in members[
                np.argsort(-mixtures[members, topic], kind="stable")[: 4 * EXAMPLES]
            ]:
                words = bags.indices[bags.indptr[post] : bags.indptr[post + 1]]
                kept.setdefault(words.tobytes(), (mixtures[post, topic], texts[post]))  # no repeats
            best[topic] = dict(heapq.nlargest(EXAMPLES, kept.items(), key=lambda item: item[1][0]))
        done += len(batch)
    examples = [[text for _, text in kept.values()] for kept in best]
    return posts.reshape(len(model), period_count), counts, examples


def _trend(posts: np.ndarray, topic: int) -> str | None:
    """From the first period to the last, if chance would hardly do that to any of the topics."""
    if posts.shape[1] < 2:
        return None
    own, totals = posts[topic, [0, -1]], posts[:, [0, -1]].sum(axis=0)
    if fisher_exact([own, totals - own]).pvalue >= 0.01 / len(posts):
        return None
    before, after = own / totals
    if after >= TREND_RATIO * before:
        return "emerging"
    return "fading" if before >= TREND_RATIO * after else None


def _courses(
    posts: np.ndarray, counts: csr_array, names: list[str], dated: list[int], model: TopicModel
) -> Iterator[Row]:
    """A topic's words in a period are those that its posts there use more than all posts do."""
    usual = counts.sum(axis=0) / posts.sum()
    for topic, period in product(range(len(model)), dated):
        cell = topic * len(names) + period
        span = slice(*counts.indptr[cell : cell + 2])
        words, used = counts.indices[span], counts.data[span]
        marked = used * np.log(used / (posts[topic, period] * usual[words])) * (used > 1)
        order = np.lexsort((words, -marked))[:SLICE_WORDS]
        yield {
            "kind": "topic_slice",
            "topic": topic,
            "slice": names[period],
            "share": float(posts[topic, period] / posts[:, period].sum()),
            "words": [model.words[words[i]] for i in order if marked[i] > 0],
        }


def _quality(model: TopicModel, texts: list[str]) -> Row:
    top = model.card.top_words
    alike = [
        (a, b)
        for a, b in combinations(range(len(top)), 2)
        if len(set(top[a]) & set(top[b])) > len(top[a]) / 2
    ]
    collapsed = sorted({topic for pair in alike for topic in pair})
    if collapsed:
        log.warning(
            f"{len(collapsed)} of the {len(top)} topics have collapsed: most of their words are "
            "another topic's too. Try fewer --topics, or more posts."
        )
    return {
        "kind": "topic_quality",
        "topics": len(top),
        "coherence": _coherence(model, texts),
        "diversity": len({word for words in top for word in words}) / sum(map(len, top)),
        "collapsed": collapsed,
    }


def _coherence(model: TopicModel, texts: list[str]) -> float | None:
    """gensim's NPMI of the top words, with the whole post as the window."""
    require_gensim("Scoring topics")
    from gensim.corpora import Dictionary
    from gensim.models.coherencemodel import CoherenceModel

    bags = model.bags(texts)
    posts = [[model.words[i] for i in post] for post in np.split(bags.indices, bags.indptr[1:-1])]
    known = Dictionary(posts)
    present = ([word for word in words if word in known.token2id] for words in model.card.top_words)
    if not (topics := [words for words in present if len(words) > 1]):
        return None
    window = max(map(len, posts)) + 1
    measure = CoherenceModel(
        topics=topics,
        texts=posts,
        dictionary=known,
        window_size=window,
        coherence="c_npmi",
        processes=1,
    )
    return float(measure.get_coherence())
