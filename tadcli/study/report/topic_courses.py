"""The rows of `topics`, laid out."""

from collections.abc import Iterator
from dataclasses import dataclass

from tadcli.analysis.results import Topic, TopicQuality, TopicSlice
from tadcli.study.report.blocks import (
    Block,
    Cell,
    Entry,
    Lines,
    Point,
    Section,
    Series,
    Spark,
    Table,
    in_order,
    percent,
    shortened,
    spaced,
)
from tadcli.study.report.rows import Results, grouped

MOST_LINES = 6
_ARROWS = {"emerging": "▲ emerging", "fading": "▼ fading"}


@dataclass(frozen=True)
class _Course:
    topic: Topic
    rows: list[TopicSlice]  # in the order of time
    shares: list[float]  # one for every period

    @property
    def movement(self) -> float:
        return abs(self.shares[-1] - self.shares[0]) if self.shares else 0


def sections(results: Results) -> Iterator[Section]:
    periods = in_order(row.slice for row in results[TopicSlice])
    courses = _courses(results, periods)
    ranked = sorted(courses, key=lambda course: (course.topic.trend is None, -course.movement))
    moved = ranked[:MOST_LINES]
    blocks: list[Block] = []
    if len(periods) > 1:
        blocks.append(_chart(moved, periods))
    if courses:
        collapsed = {number for row in results[TopicQuality] for number in row.collapsed}
        blocks.append(_all_topics(courses, periods, collapsed))
    trending = [course for course in moved if course.topic.trend]
    blocks += [_one_topic(course) for course in trending or moved[:3] if course.rows]
    blocks += map(_quality, results[TopicQuality])
    yield Section("Topics", blocks)


def _courses(results: Results, periods: list[str]) -> list[_Course]:
    rows = grouped(results[TopicSlice], lambda row: row.topic)
    topics = {number: Topic(topic=number, words=[]) for number in rows}
    topics |= {topic.topic: topic for topic in results[Topic]}
    courses = []
    for number, topic in topics.items():
        own = {row.slice: row for row in rows.get(number, [])}
        shares = [own[name].share if name in own else 0 for name in periods]
        courses.append(_Course(topic, [own[name] for name in periods if name in own], shares))
    return courses


def _chart(courses: list[_Course], periods: list[str]) -> Lines:
    series = []
    for course in courses:
        name = f"{course.topic.topic}: {' '.join(course.topic.words[:3])}"
        series.append(Series(name, dict(zip(periods, map(Point, course.shares), strict=True))))
    return Lines("topics", "The topics that moved most", periods, series, "share of posts")


def _all_topics(courses: list[_Course], periods: list[str], collapsed: set[int]) -> Table:
    def order(course: _Course) -> tuple[bool, str, float]:
        topic = course.topic
        return topic.trend is None, topic.trend or "", -(topic.share or 0)

    body: list[list[Entry]] = []
    for course in sorted(courses, key=order):
        topic = course.topic
        more = [f"{r.slice}  {percent(r.share)}  {' '.join(r.words)}".strip() for r in course.rows]
        more += [f"“{text}”" for text in topic.examples]
        remark = "collapsed" if topic.topic in collapsed else ""
        words = Cell(" ".join(topic.words), remark, more=more)
        trend = Cell(_ARROWS[topic.trend], tone="strong") if topic.trend else Cell()
        body.append([str(topic.topic), words, percent(topic.share), _spark(course), trend])
    span = f"{periods[0]}–{periods[-1]}" if periods else ""
    return Table("All topics", [">topic", "words", ">share", span, "trend"], body, wide=True)


def _spark(course: _Course) -> Entry:
    shares = spaced(course.shares, 12)
    if len(shares) < 2:
        return ""
    highest = max(shares) or 1
    return Spark([share / highest for share in shares])


def _one_topic(course: _Course) -> Table:
    topic = course.topic
    title = f"Topic {topic.topic}"
    if topic.trend:
        title += f", {topic.trend}"
    body = [[row.slice, percent(row.share), " ".join(row.words)] for row in spaced(course.rows, 8)]
    example = f"“{shortened(topic.examples[0], 240)}”" if topic.examples else ""
    header = ["period", ">share", "characteristic words"]
    return Table(f"{title}: {' '.join(topic.words[:4])}", header, body, example)


def _quality(row: TopicQuality) -> Table:
    scores = ["" if value is None else f"{value:.2f}" for value in (row.coherence, row.diversity)]
    collapsed = Cell(", ".join(map(str, row.collapsed)), tone="bad") if row.collapsed else "none"
    return Table(
        "Quality of the topics",
        [">topics", ">coherence", ">diversity", "collapsed"],
        [[str(row.topics), *scores, collapsed]],
        "Coherence is above 0 if a topic's words occur together. Diversity is the share of top "
        "words that are distinct. Collapsed topics repeat another's words.",
    )
