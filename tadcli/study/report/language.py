"""The rows of `overlap`, `topics` and `explain`, laid out."""

from collections.abc import Iterator

from tadcli.records.record import class_key, clean_label
from tadcli.study.report.blocks import (
    Account,
    Block,
    Case,
    Cell,
    Entry,
    Heat,
    Lines,
    Point,
    Section,
    Series,
    Shifts,
    Spark,
    Strip,
    Table,
    Tone,
    in_order,
    percent,
    shortened,
    spaced,
)
from tadcli.study.report.rows import (
    Drift,
    Explanation,
    Overlap,
    Reading,
    Results,
    Topic,
    TopicQuality,
    TopicSlice,
    Word,
    grouped,
)

MOST_TOPIC_LINES = 6


def sections(results: Results) -> Iterator[Section]:
    yield Section("How far the language moved", [*_heat(results[Overlap]), *_drift(results[Drift])])
    yield Section(
        "Rising and falling words",
        list(_words(results[Word])),
        "Only words whose share of posts changed by more than chance, the clearest first.",
    )
    yield Section("Topics", list(_topics(results)))
    yield Section(
        "Explained posts",
        [_case(post) for post in results[Explanation]],
        "Blue words speak for the prediction, and orange ones against it.",
    )


def _heat(overlaps: list[Overlap]) -> Iterator[Heat]:
    if not overlaps:
        return
    # The scale spans at least 10 points, so that noise does not look like a pattern.
    high = max(row.overlap for row in overlaps)
    low = min(high - 0.1, *(row.overlap for row in overlaps))
    cells = {
        pair: ((row.overlap - low) / (high - low), f"{100 * row.overlap:.1f}")
        for row in overlaps
        for pair in [(row.a, row.b), (row.b, row.a)]
    }
    note = "Percent of the commonest words that two slices share"
    note += f", on samples of {overlaps[0].n:,} posts." if overlaps[0].n else "."
    if same := [row.a for row in overlaps if row.a == row.b and row.overlap < 1]:
        note += f" Two samples of {same[0]}, on the diagonal, show what no drift looks like."
    yield Heat("overlap", "Vocabulary overlap", in_order(a for a, _ in cells), cells, note)


def drift_strength(row: Drift) -> str:
    if not row.found:
        return "none found"
    return "slight" if row.auc < 0.6 else "clear" if row.auc < 0.75 else "strong"


def _drift(drifts: list[Drift]) -> Iterator[Table]:
    body: list[list[Entry]] = [
        [
            row.slice,
            f"{row.auc:.2f}",
            Strip.on((0.35, 1), row.auc, (row.chance_low, row.chance_high)),
            f"{row.chance_low:.2f}–{row.chance_high:.2f}",
            Cell(drift_strength(row), tone="bad" if row.found else "muted"),
        ]
        for row in drifts
    ]
    if body:
        yield Table(
            f"Can a classifier tell it from {drifts[0].reference}?",
            ["slice", ">AUC", "", ">chance", "drift"],
            body,
            "An AUC of 0.5 is a coin toss, and 1 is always right. The bar is the range of chance.",
        )


def _words(words: list[Word]) -> Iterator[Block]:
    by_slice = grouped(words, lambda row: row.slice)
    if not by_slice:
        return
    slices = in_order(by_slice)
    newest = sorted(by_slice[slices[-1]], key=lambda row: row.reference_share - row.share)
    ends = newest[0].reference, slices[-1]
    moves = {row.word: (row.reference_share, row.share) for row in newest[:12] + newest[-12:]}
    yield Shifts("words", f"Share of posts that hold the word, {ends[0]} to {ends[1]}", ends, moves)
    body = [
        [
            name,
            *(
                ", ".join(row.word for row in by_slice[name] if row.direction == direction)
                for direction in ("rising", "falling")
            ),
        ]
        for name in slices
    ]
    yield Table(f"Each slice against {ends[0]}", ["slice", "rising", "falling"], body)


def _topics(results: Results) -> Iterator[Block]:
    slices = in_order(row.slice for row in results[TopicSlice])
    courses = {
        topic: {row.slice: row for row in rows}
        for topic, rows in grouped(results[TopicSlice], lambda row: row.topic).items()
    }
    topics = {n: Topic(topic=n, words=[]) for n in courses} | {t.topic: t for t in results[Topic]}

    def shares(topic: Topic) -> list[float]:
        course = courses.get(topic.topic, {})
        return [course[name].share if name in course else 0 for name in slices]

    def movement(topic: Topic) -> tuple[bool, float]:
        course = shares(topic) or [0]
        return bool(topic.trend), abs(course[-1] - course[0])

    moved = sorted(topics.values(), key=movement, reverse=True)[:MOST_TOPIC_LINES]
    if len(slices) > 1:
        series = [
            Series(
                f"{topic.topic}: {' '.join(topic.words[:3])}",
                dict(zip(slices, map(Point, shares(topic)), strict=True)),
            )
            for topic in moved
        ]
        yield Lines("topics", "The topics that moved most", slices, series, "share of posts")

    def trend(topic: Topic) -> Cell:
        arrow = {"emerging": "▲ emerging", "fading": "▼ fading", None: ""}[topic.trend]
        return Cell(arrow, tone="strong") if arrow else Cell()

    def by_slice(topic: Topic) -> list[str]:
        course = courses.get(topic.topic, {})
        rows = (course[name] for name in slices if name in course)
        return [f"{row.slice}  {percent(row.share)}  {' '.join(row.words)}".strip() for row in rows]

    quality = results[TopicQuality]
    collapsed = {number for row in quality for number in row.collapsed}
    body: list[list[Entry]] = []
    for topic in sorted(topics.values(), key=lambda t: (t.trend or "~", -(t.share or 0))):
        course, more = spaced(shares(topic), 12), [f"“{text}”" for text in topic.examples]
        words = Cell(
            " ".join(topic.words),
            "collapsed" * (topic.topic in collapsed),
            more=by_slice(topic) + more,
        )
        spark = Spark([s / (max(course) or 1) for s in course]) if len(course) > 1 else ""
        body.append([str(topic.topic), words, percent(topic.share), spark, trend(topic)])
    if body:
        span = f"{slices[0]}–{slices[-1]}" if slices else ""
        yield Table("All topics", [">topic", "words", ">share", span, "trend"], body, wide=True)
    for topic in [topic for topic in moved if topic.trend] or moved[:3]:
        rows = [courses[topic.topic][n] for n in slices if n in courses.get(topic.topic, {})]
        lines = [[row.slice, percent(row.share), " ".join(row.words)] for row in spaced(rows, 8)]
        if lines:
            title = f"Topic {topic.topic}{f', {topic.trend}' * bool(topic.trend)}"
            yield Table(
                f"{title}: {' '.join(topic.words[:4])}",
                ["slice", ">share", "characteristic words"],
                lines,
                " ".join(f"“{shortened(text, 240)}”" for text in topic.examples[:1]),
            )
    yield from map(_quality, quality)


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


def _case(post: Explanation) -> Case:
    label = clean_label(post.label)
    parts = ["Post" if post.id is None else f"Post {post.id}", *[f"labelled {label}"] * bool(label)]
    return Case(", ".join(parts), [_account(r, post.text, label) for r in post.explanations])


def _account(reading: Reading, text: str, label: str | None) -> Account:
    prediction = clean_label(reading.prediction) or ""
    aside = "" if reading.confidence is None else f"{reading.confidence:.0%} sure"
    tone: Tone = "strong"
    if label:
        right = class_key(label) == class_key(prediction)
        tone, prediction = ("good", f"{prediction} ✓") if right else ("bad", f"{prediction} ✗")

    def scaled(values: list[float]) -> list[tuple[str, float]]:
        most = max(map(abs, values), default=0) or 1
        return [(piece.text, v / most) for piece, v in zip(reading.words, values, strict=True)]

    weights = scaled([piece.weight for piece in reading.words])
    attention = [piece.attention or 0 for piece in reading.words]
    ranked = sorted(weights, key=lambda pair: -abs(pair[1]))
    facts = [
        (side, ", ".join(words[:4]))
        for side, sign in (("for", 1), ("against", -1))
        if (words := [word.strip().rstrip(",.") for word, weight in ranked if sign * weight >= 0.1])
    ]
    facts += [
        (f"topic {t.topic}", f"{t.share:.0%}  {' '.join(t.words[:6])}") for t in reading.topics
    ]
    heading = Cell(f"{reading.model}: {prediction}", aside, tone)
    return Account(heading, weights or [(text, 0)], scaled(attention) * any(attention), facts)
