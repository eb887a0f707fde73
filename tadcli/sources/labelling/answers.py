"""Several people's answers to one post."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain

from tadcli.records.record import LabelMerger, clean_label
from tadcli.sources.post import Item


@dataclass
class Task:
    """A post as a labelling tool holds it. Each answer is the labels that one person gave."""

    line: int
    fields: Item
    answers: list[list[str]] = field(default_factory=list)


def merge_tasks(keyed: Iterable[tuple[Hashable, Task]]) -> list[Task]:
    """One task for each key, with the answers of all, in the order of their first rows."""
    tasks: dict[Hashable, Task] = {}
    for key, task in keyed:
        if key in tasks:
            tasks[key].answers += task.answers
        else:
            tasks[key] = task
    return list(tasks.values())


def spell(label: object, classes: LabelMerger) -> str:
    """`Favor` and `FAVOR` are the same answer."""
    return classes.name(clean_label(str(label)) or "")


def vote(answers: list[list[str]]) -> list[str] | None:
    """The labels that most answers give. None if there are no answers, or no majority."""
    counts = Counter(chain.from_iterable(map(dict.fromkeys, answers)))
    labels = [label for label, count in counts.items() if 2 * count > len(answers)]
    if labels or 2 * answers.count([]) > len(answers):
        return labels
    return None
