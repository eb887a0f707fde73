"""The rows of `explain`, laid out."""

from collections.abc import Iterator

import msgspec

from tadcli.analysis.results import Attribution, Explanation
from tadcli.records.record import Label, class_key, classes_in, label_key, read_label
from tadcli.study.report.blocks import Account, Case, Cell, Section
from tadcli.study.report.rows import Results

_LEAST_STRENGTH = 0.1  # of a word that is listed, against the strongest


def sections(results: Results) -> Iterator[Section]:
    yield Section(
        "Explained posts",
        [case for post in results[Explanation] for case in _cases(post, results)],
        "Blue words speak for the prediction, and orange ones against it.",
    )


def _case(post: Explanation, results: Results) -> Case:
    label = read_label(post.label)
    title = "Post" if post.id is None else f"Post {post.id}"
    if label is not None:
        title += f", labelled {', '.join(classes_in(label)) or 'with no class'}"
    accounts = []
    for attribution in post.explanations:
        heading = _heading(attribution, results.name(attribution.model), label)
        accounts.append(_account(heading, attribution, post.text))
    return Case(title, accounts)


def _cases(post: Explanation, results: Results) -> Iterator[Case]:
    """The classes of a list go one below the other, each with its models side by side."""
    by_class: dict[object, list[Attribution]] = {}
    for attribution in post.explanations:
        by_class.setdefault(attribution.explained, []).append(attribution)
    for own in by_class.values():
        yield _case(msgspec.structs.replace(post, explanations=own), results)


def _heading(attribution: Attribution, model: str, label: Label | None) -> Cell:
    predicted = read_label(attribution.prediction) or ()
    shown = ", ".join(classes_in(predicted))
    aside = "" if attribution.confidence is None else f"{attribution.confidence:.0%} sure"
    is_right = label_key(label or ()) == label_key(predicted)
    if isinstance(attribution.explained, str) and predicted:
        shown, aside = attribution.explained, ""  # the confidence is that of the whole list
        is_right = class_key(shown) in label_key(label or ())
    elif isinstance(attribution.explained, str):
        shown, aside = "no class", f"nearest: {attribution.explained}"
    text = f"{model}: {shown}"
    if label is None:
        return Cell(text, aside, "strong")
    if is_right:
        return Cell(f"{text} ✓", aside, "good")
    return Cell(f"{text} ✗", aside, "bad")


def _account(heading: Cell, attribution: Attribution, text: str) -> Account:
    words = [word.text for word in attribution.words]
    weights = _scale(words, [word.weight for word in attribution.words])
    attention = _scale(words, [word.attention or 0 for word in attribution.words])
    if not any(strength for _, strength in attention):
        attention = []
    ranked = sorted(weights, key=lambda pair: -abs(pair[1]))
    facts = []
    for side, sign in (("for", 1), ("against", -1)):
        strongest = [word for word, weight in ranked if sign * weight >= _LEAST_STRENGTH][:4]
        if strongest:
            facts.append((side, ", ".join(word.strip().rstrip(",.") for word in strongest)))
    for topic in attribution.topics:
        facts.append((f"topic {topic.topic}", f"{topic.share:.0%}  {' '.join(topic.words[:6])}"))
    return Account(heading, weights or [(text, 0)], attention, facts)


def _scale(words: list[str], values: list[float]) -> list[tuple[str, float]]:
    """Each word with its value as a share of the largest."""
    largest = max(map(abs, values), default=0) or 1
    return [(word, value / largest) for word, value in zip(words, values, strict=True)]
