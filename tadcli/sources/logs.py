"""A log of another model's answers: its predictions, and what its scores mean."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.record import Record, class_key, class_names
from tadcli.sources.columns.label_cells import read_label

SCORE = "_tadcli_score"  # a record's field until the score's meaning is known
OWN_ANSWER = "prediction"  # the `score_of` of a confidence
POSTS_JUDGED = 20_000
_ROUNDING = 0.005


def read_prediction(value: object, tabular: bool) -> str | list[str] | None:
    """A class or a list. An empty cell gives "", since among lists it means no class."""
    try:
        prediction = None if isinstance(value, dict) else read_label(value, tabular)
    except ValueError:
        prediction = None
    if prediction is None and isinstance(value, list | dict):
        raise ValueError("the prediction names no classes; pass its path with `prediction=`")
    return "" if prediction is None and tabular else prediction


def read_score(value: object) -> float | None:
    """0.93, "0,93" or "93%". Raises ValueError if it is no probability."""
    cell = "" if value is None else str(value).strip().replace(",", ".")
    if cell.lower() in ("", "nan", "na", "null"):
        return None
    try:
        score = float(cell[:-1]) / 100 if cell.endswith("%") else float(cell)
    except ValueError:
        score = -1
    if not 0 <= score <= 1 + 1e-6:
        raise ValueError(f'the score "{cell:.40}" is no probability; `score=""` leaves scores out')
    return min(score, 1.0)


def is_score(cell: str) -> bool:
    try:
        read_score(cell)
    except ValueError:
        return False
    return True


def convert_scores(batches: Iterable[list[Record]], score_of: str | None) -> Iterator[list[Record]]:
    """Each score becomes a `confidence`, and if it is one class's, `probabilities` too.

    `score_of` is that class, OWN_ANSWER, or None to judge by the scores themselves.
    """
    remaining = iter(batches)
    for first in remaining:
        if any(SCORE in record for record in first):
            break
        yield first
    else:
        return
    if any(isinstance(record.get("prediction"), list) for record in first):
        yield from _convert_for_lists(chain([first], remaining), score_of)
        return
    held = [first] if score_of == OWN_ANSWER else _hold(first, remaining)
    scores = _group_scores(chain.from_iterable(held))
    label = _find_meaning(scores) if score_of is None else _check_meaning(score_of, scores)
    has_two_classes = len(class_names([*scores, label or ""])) <= 2
    for batch in chain(held, remaining):
        for record in batch:
            if SCORE in record:
                _convert(record, label, has_two_classes)
        yield batch


def _convert_for_lists(
    batches: Iterable[list[Record]], score_of: str | None
) -> Iterator[list[Record]]:
    if score_of is None:
        raise TadError(
            "With lists, the score may be the confidence in a whole prediction, or the "
            f'probability of one class. Pass `score_of="{OWN_ANSWER}"`, name the class, or leave '
            'the scores out with `score=""`.'
        )
    for batch in batches:
        for record in batch:
            if SCORE in record:
                _convert(record, None if score_of == OWN_ANSWER else score_of, False)
        yield batch


def _hold(first: list[Record], remaining: Iterator[list[Record]]) -> list[list[Record]]:
    """Enough batches to judge by. A log that is sorted by its answers needs more than most."""
    held, posts = [first], len(first)
    answers = {record.get("prediction") for record in first} - {None}
    while posts < POSTS_JUDGED or len(answers) < 2:
        batch = next(remaining, None)
        if batch is None:
            break
        held.append(batch)
        posts += len(batch)
        answers |= {record.get("prediction") for record in batch} - {None}
    return held


def _group_scores(records: Iterable[Record]) -> dict[str, list[float]]:
    """The scores of each predicted class."""
    names: dict[str, str] = {}
    scores = defaultdict(list)
    for record in records:
        if SCORE in record:
            answer = record["prediction"]
            scores[names.setdefault(class_key(answer), answer)].append(record[SCORE])
    return scores


def _find_meaning(scores: Mapping[str, list[float]]) -> str | None:
    """The class whose probability the score is, or None if it is the confidence in the answer.

    One class's probability is high where that class is the answer, and low elsewhere. A
    confidence is never below one over the number of classes.
    """
    lowest = min(map(min, scores.values()))
    ranked = sorted(scores, key=lambda name: min(scores[name]))
    *others, top = ranked
    is_split = bool(others) and min(scores[top]) >= max(max(scores[name]) for name in others)
    may_be_confidence = lowest >= 1 / max(len(scores), 2) - _ROUNDING
    if is_split and not may_be_confidence:
        log.info(f'The score is the probability of "{top}", as it is highest for that answer.')
        return top
    if may_be_confidence and (not is_split or lowest == 1):
        log.info("The score is the confidence in each post's own prediction.")
        return None
    raise TadError(
        "The score may be the confidence in each prediction, or the probability of one class. "
        f'Pass `score_of="{OWN_ANSWER}"`, or name the class, as in `score_of="{top}"`.'
    )


def _check_meaning(score_of: str, scores: Mapping[str, list[float]]) -> str | None:
    if score_of == OWN_ANSWER:
        return None
    names = class_names(scores)
    if class_key(score_of) not in names and len(names) > 1:
        listed = ", ".join(list(scores)[:20])
        raise TadError(f'`score_of=` names "{score_of}", but the predictions are {listed}.')
    return names.get(class_key(score_of), score_of)


def _convert(record: Record, label: str | None, has_two_classes: bool) -> None:
    """Among more than two classes, one's probability does not tell how sure the others are."""
    score = record.pop(SCORE)
    if label is None:
        record["confidence"] = score
        return
    if has_two_classes:
        is_answer = class_key(record["prediction"]) == class_key(label)
        record["confidence"] = score if is_answer else round(1 - score, 10)
    record["probabilities"] = {label: score}
