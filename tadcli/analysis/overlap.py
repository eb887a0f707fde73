"""How far the language moved between periods, and which words. It reads no labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations
from statistics import NormalDist
from zlib import crc32

import msgspec
import numpy as np

from tadcli.analysis.ordering import SortedLines
from tadcli.analysis.periods import (
    ENOUGH_POSTS,
    FEWEST_POSTS,
    Period,
    Periods,
    Placed,
    comparable_periods,
)
from tadcli.analysis.results import Drift, Overlap, Result, Word, as_rows
from tadcli.errors import TadError
from tadcli.progress import track
from tadcli.records.columns import Columns
from tadcli.records.keys import post_keys
from tadcli.records.record import Record, Row
from tadcli.text.tokens import Tokens
from tadcli.text.vocabulary import Vocabulary
from tadcli.text.words import content_words

MAX_PERIODS = 400
FALSE_ALARMS = 0.001  # the chance that posts with no drift show it in some period
FALSE_WORDS = 0.02  # at most the chance that they show some rising or falling word
_TOTAL_SAMPLE, _LEAST_SAMPLE = 600_000, 2_000
_LARGE_SAMPLE = 1_000  # a period with this many posts is always in the overlap matrix


class _Post(Placed, kw_only=True):
    text: str


@dataclass(frozen=True)
class _Sample:
    """A period's posts in random order, so any run of them is a random sample."""

    period: Period
    posts: Tokens  # each word once a post


def measure_overlap(
    records: Iterable[Record],
    *,
    every: str | None = None,
    top: int = 10_000,
    words: int = 10,
    sample: int = 20_000,
    seed: int = 0,
    day_first: bool | None = None,
) -> list[Row]:
    """Rows of the kinds overlap, drift and word. The first period is the reference.

    `top` is the size of the vocabularies compared, `words` the most words listed as rising and
    as falling in a period, and `sample` the most posts that are read from a period.
    """
    vocabulary = Vocabulary(split=content_words, grow=True)
    samples = _draw_samples(records, every, day_first, sample, seed, vocabulary)
    known = vocabulary.words
    if not known:
        raise TadError("The posts hold no words beyond stop words, links and mentions.")
    if sample >= ENOUGH_POSTS:
        samples = _without_small(samples)
    first, *later = samples
    results: list[Result] = [*_overlaps(samples, known, top)]
    results += [_drift(first, other, len(known), len(later)) for other in later]
    for other in later:
        results += _moved_words(first, other, known, words, len(later))
    return as_rows(results)


def _draw_samples(
    records: Iterable[Record],
    every: str | None,
    day_first: bool | None,
    size: int,
    seed: int,
    vocabulary: Vocabulary,
) -> list[_Sample]:
    columns = Columns(records, _Post, day_first)
    placer = Periods(columns, every)
    shuffled = SortedLines()
    rng = np.random.default_rng(seed)
    for batch in columns:
        random_keys = (rng.random(len(batch.lines)) * 2**53).astype(np.int64)
        shuffled.add(batch.lines, random_keys, placer.place(batch).astype(np.int32))
    places = shuffled.finish()[1]
    if not len(places):
        raise TadError("There are no posts to compare.")
    periods, period_of_place = placer.resolve()
    period_of = period_of_place[places]
    kept = comparable_periods([period.name for period in periods], np.bincount(period_of))
    _check_number(len(kept))

    size = min(size, max(_LEAST_SAMPLE, _TOTAL_SAMPLE // len(kept)))
    ranks = {}
    for number in kept:
        # The reference gives two samples, to be compared with each other.
        wanted = 2 * size if number == kept[0] else size
        ranks[number] = np.flatnonzero(period_of == number)[:wanted].copy()
    samples = []
    with track("Counting words", sum(map(len, ranks.values()))) as advance:
        for number, own in ranks.items():
            posts = _once_a_post(vocabulary.encode(_read_texts(shuffled, own)))
            distinct = _first_copies(posts, own, shuffled)
            if len(distinct) < len(posts):
                # A post with many copies comes early in a random order, so draw the order again.
                posts = posts.take(rng.permutation(distinct))
            samples.append(_Sample(periods[number], posts))
            advance(len(own))
    return samples


def _check_number(periods: int) -> None:
    if periods < 2:
        raise TadError(
            f"overlap needs two periods with at least {FEWEST_POSTS} distinct posts each. Cut the "
            'posts with `tadcli slice`, or give them a "created_at" and choose another `every=`.'
        )
    if periods > MAX_PERIODS:
        raise TadError(
            f"{periods:,} periods are more than the limit of {MAX_PERIODS}. "
            "Choose a longer `every=`, or cut fewer slices."
        )


def _once_a_post(tokens: Tokens) -> Tokens:
    pairs = np.sort((tokens.owners << 32) + tokens.ids)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    lengths = np.bincount(pairs >> 32, minlength=len(tokens))
    return Tokens.packed(pairs.astype(np.int32), lengths)


def _first_copies(posts: Tokens, ranks: np.ndarray, lines: SortedLines) -> np.ndarray:
    """The numbers of the distinct posts. A classifier would know a copy again, and call it drift.

    Copies hold the same words, so only posts that do need a post key, which takes time.
    """
    word_hashes = np.random.default_rng(0).integers(2**32, size=posts.ids.max(initial=0) + 1)
    keys = np.bincount(posts.owners, word_hashes[posts.ids], len(posts)).astype(np.uint64)
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    alike = np.flatnonzero(sizes[groups] > 1)
    keys[alike] = post_keys(_read_texts(lines, ranks[alike]))
    return np.sort(np.unique(keys, return_index=True)[1])


def _read_texts(lines: SortedLines, ranks: np.ndarray) -> Iterator[str]:
    decode = msgspec.json.Decoder(_Post).decode
    for line in chain.from_iterable(lines.read(ranks)):
        yield decode(line).text


def _without_small(samples: list[_Sample]) -> list[_Sample]:
    """A period may have turned out to hold only a few posts, many times over."""
    sizes = np.array([len(sample.posts) for sample in samples])
    kept = comparable_periods([sample.period.name for sample in samples], sizes)
    _check_number(len(kept))
    return [samples[number] for number in kept]


def _count_words(posts: Tokens, width: int, start: int = 0, stop: int | None = None) -> np.ndarray:
    """How many of these posts hold each word."""
    if stop is None:
        stop = len(posts)
    return np.bincount(posts.ids[posts.offsets[start] : posts.offsets[stop]], minlength=width)


def _overlaps(samples: list[_Sample], known: list[str], top: int) -> Iterator[Overlap]:
    # Overlap grows with the sample, so all are cut to one size. The thinnest must not set it.
    least = min(np.median([len(sample.posts) for sample in samples]) / 5, _LARGE_SAMPLE)
    large = [sample for sample in samples if len(sample.posts) >= least]
    first, *later = large if len(large) > 1 else samples
    size = min(len(first.posts) // 2, *(len(other.posts) for other in later))
    # Words were numbered as they were met, so ties by number would favour the first period.
    ties = np.array([crc32(word.encode()) for word in known])

    def commonest(posts: Tokens, start: int = 0) -> np.ndarray:
        counts = _count_words(posts, len(known), start, start + size)
        found = np.flatnonzero(counts)
        return found[np.lexsort((ties[found], -counts[found]))[:top]]

    def overlap(a: str, b: str, words_a: np.ndarray, words_b: np.ndarray) -> Overlap:
        shared = int(np.isin(words_a, words_b, kind="table").sum())
        return Overlap(a=a, b=b, overlap=2 * shared / max(len(words_a) + len(words_b), 1), n=size)

    tops = {sample.period.name: commonest(sample.posts) for sample in (first, *later)}
    name = first.period.name
    yield overlap(name, name, tops[name], commonest(first.posts, size))
    for a, b in combinations(tops, 2):
        yield overlap(a, b, tops[a], tops[b])


def _drift(first: _Sample, other: _Sample, width: int, periods: int) -> Drift:
    """Naive Bayes learns the period from half of the posts, and is tested on the other half.

    One split keeps the tested posts independent of the classifier, so with no drift the AUC has
    the known spread of the Mann-Whitney statistic. Cross-validation would widen it.
    """
    old = _count_words(first.posts, width, stop=len(first.posts) // 2)
    new = _count_words(other.posts, width, stop=len(other.posts) // 2)
    # The prior is the pooled rate, so a word met in neither half, or rarely, weighs little.
    prior = (old + new + 1) / (old.sum() + new.sum() + width)
    strength = min(old.sum(), new.sum()) / 2 + 1
    weights = np.log((new + strength * prior) / (new.sum() + strength))
    weights -= np.log((old + strength * prior) / (old.sum() + strength))
    weights[old + new == 0] = 0

    def score_second_half(posts: Tokens) -> np.ndarray:
        return np.bincount(posts.owners, weights[posts.ids], len(posts))[len(posts) // 2 :]

    earlier, later = score_second_half(first.posts), score_second_half(other.posts)
    auc = roc_auc(earlier, later)
    deviation = ((len(earlier) + len(later) + 1) / (12 * len(earlier) * len(later))) ** 0.5
    margin = min(0.5, NormalDist().inv_cdf(1 - FALSE_ALARMS / periods) * deviation)
    return Drift(
        slice=other.period.name,
        start=other.period.start,
        end=other.period.end,
        reference=first.period.name,
        n=len(other.posts),
        auc=auc,
        chance_low=0.5 - margin,
        chance_high=0.5 + margin,
        drift=auc > 0.5 + margin,
    )


def roc_auc(negatives: np.ndarray, positives: np.ndarray) -> float:
    """The chance that a positive scores above a negative.

    It equals scikit-learn's `roc_auc_score`, whose import takes three times as long as `overlap`
    on a thousand posts.
    """
    ranked = np.sort(negatives)
    below = np.searchsorted(ranked, positives, "left")
    below_or_tied = np.searchsorted(ranked, positives, "right")
    return float((below + below_or_tied).sum() / 2 / (len(negatives) * len(positives)))


def _moved_words(
    first: _Sample, other: _Sample, known: list[str], limit: int, periods: int
) -> Iterator[Word]:
    """The words whose share of posts changed by more than chance, ranked by the G statistic."""
    sizes = np.array([[len(first.posts)], [len(other.posts)]])
    counts = np.array([_count_words(sample.posts, len(known)) for sample in (first, other)])
    tested = np.flatnonzero(counts.sum(0) >= 5)
    holding = counts[:, tested]  # (periods, words)
    table = np.array([holding, sizes - holding])  # (holds it or not, periods, words)
    expected = table.sum(1, keepdims=True) * sizes / sizes.sum()
    log_ratios = np.log(np.maximum(table, 1e-9) / np.maximum(expected, 1e-9))
    g = 2 * (table * log_ratios).sum((0, 1))
    # Chernoff's bound, P < 2 exp(-G/2), holds for rare words too; Bonferroni covers all tested.
    significant = g / 2 > np.log(2 * max(len(tested), 1) * periods / FALSE_WORDS)
    old, new = holding / sizes
    for rising in (True, False):
        found = np.flatnonzero(significant & ((new > old) == rising))
        for i in found[np.argsort(-g[found], kind="stable")[:limit]]:
            yield Word(
                slice=other.period.name,
                reference=first.period.name,
                word=known[tested[i]],
                direction="rising" if rising else "falling",
                share=float(new[i]),
                reference_share=float(old[i]),
            )
