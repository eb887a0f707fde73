"""How far the language moved between periods, and which words. It reads no labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist
from zlib import crc32

import msgspec
import numpy as np

from tadcli.analysis.ordering import SortedLines
from tadcli.analysis.periods import Periods, Placed, without_stubs
from tadcli.errors import TadError
from tadcli.progress import track
from tadcli.records.columns import Columns
from tadcli.records.record import Record, Row
from tadcli.text.tokens import Tokens
from tadcli.text.vocabulary import Vocabulary
from tadcli.text.words import content_words

MAX_PERIODS = 400
FALSE_ALARMS = 0.001  # the chance that posts with no drift show it in some period
FALSE_WORDS = 0.02  # at most the chance that they show some rising or falling word
_TOTAL_SAMPLE = 600_000


class _Post(Placed, kw_only=True):
    text: str


@dataclass(frozen=True)
class _Sample:
    """A period's posts in random order, so any run of them is a random sample."""

    name: str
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
    first, *later = _samples(records, every, day_first, sample, seed, vocabulary)
    known = vocabulary.words
    if not known:
        raise TadError("The posts hold no words beyond stop words, links and mentions.")
    rows = list(_overlaps(first, later, known, top))
    rows += [_drift(first, other, len(known), len(later)) for other in later]
    for other in later:
        rows += _moved_words(first, other, known, words, len(later))
    return rows


def _samples(
    records: Iterable[Record],
    every: str | None,
    day_first: bool | None,
    size: int,
    seed: int,
    vocabulary: Vocabulary,
) -> list[_Sample]:
    columns, lines = Columns(records, _Post, day_first), SortedLines()
    periods, rng = Periods(columns, every), np.random.default_rng(seed)
    for batch in columns:
        lots = (rng.random(len(batch.lines)) * 2**53).astype(np.int64)
        lines.add(batch.lines, lots, periods.place(batch).astype(np.int32))
    places = lines.finish()[1]
    if not len(places):
        raise TadError("There are no posts to compare.")
    names, period_of = periods.resolve()
    period = period_of[places]
    kept = _comparable(names, np.bincount(period))
    size = min(size, max(2_000, _TOTAL_SAMPLE // len(kept)))
    # The reference gives two samples, to be compared with each other.
    ranks = {i: np.flatnonzero(period == i)[: size * (1 + (i == kept[0]))].copy() for i in kept}
    decode, samples = msgspec.json.Decoder(_Post).decode, []
    with track("Counting words", sum(map(len, ranks.values()))) as advance:
        for i in kept:
            texts = (decode(line).text for chunk in lines.read(ranks[i]) for line in chunk)
            samples.append(_Sample(names[i], _once_a_post(vocabulary.encode(texts))))
            advance(len(ranks[i]))
    return samples


def _comparable(names: list[str], sizes: np.ndarray) -> list[int]:
    kept = without_stubs(names, sizes)  # or every sample would shrink to a stub's size
    if len(kept) < 2:
        raise TadError(
            "overlap needs two periods with at least two posts each. Cut the posts with "
            '`tadcli slice`, or give them a "created_at" and choose a shorter --every.'
        )
    if len(kept) > MAX_PERIODS:
        raise TadError(
            f"{len(kept):,} periods are more than the limit of {MAX_PERIODS}. "
            "Choose a longer --every, or fewer --slices."
        )
    return kept


def _once_a_post(tokens: Tokens) -> Tokens:
    pairs = np.sort(tokens.owners << 32 | tokens.ids)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    lengths = np.bincount(pairs >> 32, minlength=len(tokens))
    return Tokens.packed(pairs.astype(np.int32), lengths)


def _counts(posts: Tokens, width: int, start: int = 0, stop: int | None = None) -> np.ndarray:
    """How many of these posts hold each word."""
    ids = posts.ids[posts.offsets[start] : posts.offsets[len(posts) if stop is None else stop]]
    return np.bincount(ids, minlength=width)


def _overlaps(first: _Sample, later: list[_Sample], known: list[str], top: int) -> Iterator[Row]:
    size = min(len(first.posts) // 2, *(len(other.posts) for other in later))
    # Words were numbered as they were met, so ties by number would favour the first period.
    ties = np.array([crc32(word.encode()) for word in known])

    def commonest(posts: Tokens, start: int = 0) -> np.ndarray:
        counts = _counts(posts, len(known), start, start + size)
        found = np.flatnonzero(counts)
        return found[np.lexsort((ties[found], -counts[found]))[:top]]

    def row(a: str, b: str, one: np.ndarray, other: np.ndarray) -> Row:
        shared = int(np.isin(one, other, kind="table").sum())
        share = 2 * shared / max(len(one) + len(other), 1)
        return {"kind": "overlap", "a": a, "b": b, "overlap": share, "n": size}

    tops = {period.name: commonest(period.posts) for period in (first, *later)}
    yield row(first.name, first.name, tops[first.name], commonest(first.posts, size))
    for a, b in combinations(tops, 2):
        yield row(a, b, tops[a], tops[b])


def _drift(first: _Sample, other: _Sample, width: int, periods: int) -> Row:
    """Naive Bayes learns the period from half of the posts, and is tested on the other half.

    One split keeps the tested posts independent of the classifier, so with no drift the AUC has
    the known spread of the Mann-Whitney statistic. Cross-validation would widen it.
    """
    both = first.posts, other.posts
    old, new = (_counts(posts, width, stop=len(posts) // 2) for posts in both)
    # The prior is the pooled rate, so a word met in neither half, or rarely, weighs little.
    prior = (old + new + 1) / (old.sum() + new.sum() + width)
    strength = min(old.sum(), new.sum()) / 2 + 1
    weights = np.log((new + strength * prior) / (new.sum() + strength))
    weights -= np.log((old + strength * prior) / (old.sum() + strength))
    weights[old + new == 0] = 0
    earlier, later = (
        np.bincount(posts.owners, weights[posts.ids], len(posts))[len(posts) // 2 :]
        for posts in both
    )
    earlier, pairs = np.sort(earlier), len(earlier) * len(later)
    below = np.searchsorted(earlier, later, "left") + np.searchsorted(earlier, later, "right")
    auc = float(below.sum() / 2 / pairs)
    spread = ((len(earlier) + len(later) + 1) / (12 * pairs)) ** 0.5
    margin = min(0.5, NormalDist().inv_cdf(1 - FALSE_ALARMS / periods) * spread)
    return {
        "kind": "drift",
        "slice": other.name,
        "reference": first.name,
        "n": len(other.posts),
    } | {
        "auc": auc,
        "chance_low": 0.5 - margin,
        "chance_high": 0.5 + margin,
        "drift": auc > 0.5 + margin,
    }


def _moved_words(
    first: _Sample, other: _Sample, known: list[str], limit: int, periods: int
) -> Iterator[Row]:
    """The words whose share of posts changed by more than chance, ranked by the G statistic."""
    sizes = np.array([[len(first.posts)], [len(other.posts)]])
    counts = np.array([_counts(period.posts, len(known)) for period in (first, other)])
    tested = np.flatnonzero(counts.sum(0) >= 5)
    holding = counts[:, tested]  # (2, words)
    table = np.array([holding, sizes - holding])
    expected = table.sum(1, keepdims=True) * sizes / sizes.sum()
    g = 2 * (table * np.log(np.maximum(table, 1e-9) / np.maximum(expected, 1e-9))).sum((0, 1))
    # Chernoff's bound, P < 2 exp(-G/2), holds for rare words too; Bonferroni covers all tested.
    real = g / 2 > np.log(2 * max(len(tested), 1) * periods / FALSE_WORDS)
    old, new = holding / sizes
    for direction, moved in (("rising", new > old), ("falling", new < old)):
        found = np.flatnonzero(real & moved)
        for i in found[np.argsort(-g[found], kind="stable")[:limit]]:
            yield {"kind": "word", "slice": other.name, "reference": first.name} | {
                "word": known[tested[i]],
                "direction": direction,
                "share": float(new[i]),
                "reference_share": float(old[i]),
            }
