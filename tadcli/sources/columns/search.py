"""Where the text, time and label are when no usual name says so."""

import re
from collections.abc import Sequence

from tadcli.sources.columns.cells import Sample
from tadcli.sources.columns.names import TEXT_NAMES, plain, words_of
from tadcli.sources.platforms import snowflake

_DOMINANT = 2.5  # a column of text is this many times as long as any other

_PERSON = set("user author account profile owner bio name location member".split())
_OTHER_EVENTS = _PERSON | set(
    "updated update edited edit modified last latest deleted replied reply parent thread quoted "
    "retweeted collected collection scraped scrape crawled crawl retrieved fetched exported "
    "imported inserted indexed downloaded processed joined join birth start end submit accept "
    "annotated annotation labelled labeled judgment expires expiration".split()
)
_TIME_WORDS = set("time timestamp date datetime created published posted utc epoch unix".split())
_POSTING_WORDS = {"create", "created", "creation", "publish", "published", "post", "posted"}
_LABEL_WORDS = {"label", "sentiment", "stance", "class"}
_MADE_BY_PROGRAMS = _PERSON | set(
    "pred predicted prediction pseudo auto model llm gpt bert roberta vader textblob weak "
    "source css".split()
)
_METADATA = _PERSON | set(
    "is has id index count num n like likes favorite favorites favorited retweet retweets "
    "retweeted reply replies quote quotes share shares comments views votes score verified "
    "truncated sensitive protected pinned edited deleted train test weight".split()
)
_HAS_ZONE = re.compile(r"\d ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d)$")


def find_text(names: Sequence[str], sample: Sample) -> str | None:
    """The one column of prose, or the one that is named like a text or is much the longest."""
    prose = [name for name in names if _lacks(name, _PERSON) and sample.holds_prose(name)]
    named = [name for name in prose if not _lacks(name, TEXT_NAMES)]
    if len(named) == 1:
        return named[0]
    return _only(_longest(prose, sample))


def find_time(names: Sequence[str], sample: Sample) -> str | None:
    """The one column of times that may be when the posts were made."""
    times = []
    for name in names:
        if sample.holds_numbers(name) and _lacks(name, _TIME_WORDS):
            continue  # bare numbers are as likely to be ids or counts
        if _lacks(name, _OTHER_EVENTS) and sample.holds_times(name):
            times.append(name)
    of_posting = [name for name in times if not _lacks(name, _POSTING_WORDS)]
    return _only(times) or _only(of_posting)


def are_tweet_ids(name: str, ids: Sequence[str]) -> bool:
    """Such ids give the time more surely than a column of dates under an unusual name."""
    is_named = "tweet" in plain(name) and any(map(snowflake.time_of, ids))
    return is_named or snowflake.minted_by_x(ids)


def find_clock(day: str, names: Sequence[str], sample: Sample) -> list[str]:
    """The columns that complete a day: its time of day, and its zone."""
    if any(":" in cell for cell in sample.cells(day)):
        return []
    clocks = [name for name in names if plain(name) == "time" and sample.holds_clocks(name)]
    zones = [name for name in names if plain(name) == "timezone" and sample.holds_offsets(name)]
    return clocks[:1] + zones[:1] if clocks else []


def is_instant(columns: Sequence[str], sample: Sample) -> bool:
    """Whether the columns of a time leave no doubt about its zone."""
    last = columns[-1]
    return (
        sample.holds_offsets(last)
        or sample.holds_numbers(last)
        or sample.mostly(last, _HAS_ZONE.search)
    )


def find_label(names: Sequence[str], sample: Sample) -> str | None:
    """The one column of classes with a name like `airline_sentiment`."""
    labels = []
    for name in names:
        is_named = not _LABEL_WORDS.isdisjoint(words_of(name)[-1:])
        if is_named and _lacks(name, _MADE_BY_PROGRAMS) and sample.holds_classes(name):
            labels.append(name)
    return _only(labels)


def find_class_columns(names: Sequence[str], sample: Sample) -> list[str]:
    """The columns of 0 and 1 that may each stand for a class, if there are several."""
    columns = [name for name in names if not name.isdecimal() and _lacks(name, _METADATA)]
    columns = [name for name in columns if sample.holds_zeros_and_ones(name)]
    return columns if len(columns) > 1 else []


def find_without_header(names: Sequence[str], sample: Sample, only_column: bool) -> dict[str, str]:
    """The roles that one column alone can have. Beside a text, a short cell may be an author."""
    ids = [name for name in names if sample.holds_long_ids(name)]
    times = [name for name in names if sample.holds_times(name) and not sample.holds_numbers(name)]
    times = [name for name in times if name not in ids]
    others = [name for name in names if name not in ids + times and sample.cells(name)]
    texts = _longest(others, sample)
    cells = [cell for name in texts for cell in sample.cells(name)]
    if not only_column and not any(" " in cell or len(cell) > 25 for cell in cells):
        texts = []  # ids and labels alone
    labels = others if ids and not texts else []
    found = {"text": texts, "label": labels, "time": times, "id": ids}
    return {role: columns[0] for role, columns in found.items() if len(columns) == 1}


def _longest(names: Sequence[str], sample: Sample) -> list[str]:
    longest = max(map(sample.mean_length, names), default=0)
    return [name for name in names if _DOMINANT * sample.mean_length(name) > longest]


def _lacks(name: str, words: set[str]) -> bool:
    return words.isdisjoint(words_of(name.rpartition(".")[2]))


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None
