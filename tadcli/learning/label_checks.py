"""Checks of the labels, made before training starts."""

from collections import Counter
from collections.abc import Collection, Sequence

from tadcli.errors import TadError
from tadcli.models.card import IMPORTED
from tadcli.models.label_map import describe_mismatch, match_numbers
from tadcli.models.model import Model
from tadcli.progress import log
from tadcli.records.record import (
    Label,
    LabelMerger,
    Record,
    class_key,
    class_names,
    classes_in,
    label_of,
)
from tadcli.records.sheet_classes import check_classes, check_filled

MIN_POSTS = 10
MAX_CLASSES = 1000
RARE_POSTS = 3


def check_history(history: Sequence[Label], fresh: Sequence[Label], *, has_model: bool) -> None:
    """Refuse labels that no classifier can be trained on. A trained model needs none."""
    if len(history) < MIN_POSTS and not has_model:
        raise TadError(
            f"Training needs at least {MIN_POSTS} labelled posts of history, and found "
            f'{len(history)}. Include the labelled posts (with a "label" field), or slice them '
            "at a later cut."
        )
    labels = [*history, *fresh]
    merger = LabelMerger()
    sizes = Counter(merger.name(name) for label in labels for name in classes_in(label))
    if len(sizes) == 1 and not has_model:
        raise TadError(
            f"Every training post has the label {labels[0]!r}, and a classifier needs two classes. "
            "Add posts of another class, or slice them at a later cut."
        )
    none_repeats = len(sizes) == sizes.total() >= MIN_POSTS
    if len(sizes) > MAX_CLASSES or none_repeats:
        raise TadError(
            f"The {len(labels):,} training posts have {len(sizes):,} different labels. At most "
            f'{MAX_CLASSES:,} may differ, and some must repeat. Check that "label" holds a class.'
        )
    merger.report()
    rare = [name for name, size in sizes.items() if size < RARE_POSTS]
    if rare and history:
        log.warning(f"Classes with fewer than {RARE_POSTS} posts: {', '.join(rare[:10])}.")


def check_sheets(
    rows: Sequence[Record], classes: Collection[str], new_classes: Collection[str]
) -> None:
    """Refuse a label that nearly spells a class, and announce each new class."""
    check_filled(rows)
    check_classes(rows, classes, new_classes)
    known = class_names(classes)
    labels = [name for row in rows for name in classes_in(label_of(row) or ())]
    names = class_names(labels)
    for key, count in Counter(map(class_key, labels)).most_common():
        if key not in known:
            log.warning(f'"{names[key]}" is a new class. Posts that have it: {count:,}.')


def match_labels(model: Model, given: Sequence[str], new_classes: Collection[str]) -> Model:
    """A classifier from elsewhere may call the classes by other names than the posts do."""
    if model.card.method != IMPORTED:
        return model
    if numbers := match_numbers(model.labels, given):
        log.info("The model's LABEL_0 is the posts' 0, and so on.")
        return model.with_label_map(numbers)
    allowed = set(map(class_key, new_classes))
    others = [label for label in set(given) if class_key(label) not in allowed]
    if advice := describe_mismatch(model.labels, others):
        raise TadError(f"{advice} Name a class that is really new with `new_class=`.")
    return model
