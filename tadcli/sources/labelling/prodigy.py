"""Prodigy's `db-out`: an answer a line, to a choice of classes or to a yes-or-no question."""

from collections.abc import Iterable

from tadcli.records.record import LabelMerger
from tadcli.sources.labelling.answers import Task, spell, vote
from tadcli.sources.post import Item

NAME = "Prodigy"

_MARKS = {"_input_hash", "_task_hash", "_view_id", "label", "accept"}
_OWN_FIELDS = {"answer", "accept", "options", "config", "tokens", "spans", "versions", "sessions"}
_OWN_FIELDS |= {"meta", "score", "priority", "cats"}

Key = tuple[str, str]
"""A post's id and text."""
Question = tuple[Key, str, str]
"""A post, the class that it was asked about, and the answer."""


def wrote(item: Item) -> bool:
    return item.get("answer") in ("accept", "reject", "ignore") and not _MARKS.isdisjoint(item)


def read_tasks(
    name: str, rows: Iterable[tuple[int, Item]], question: str | None
) -> tuple[str, list[Task]]:
    tasks: dict[Key, Task] = {}
    questions: list[Question] = []
    classes = LabelMerger()
    for line, row in rows:
        key = (str(row.get("id")), str(row.get("text")))
        task = tasks.setdefault(key, Task(line, _keep_post(row)))
        if "accept" in row or "options" in row:
            if row["answer"] == "accept":
                task.answers.append(list(map(str, row.get("accept") or ())))
        elif row.get("label") is not None:
            questions.append((key, spell(row["label"], classes), row["answer"]))
    if len({label for _, label, _ in questions}) == 1:
        _answer_one_question(tasks, questions)
    else:
        _answer_several_questions(tasks, questions)
    return "label", list(tasks.values())


def _keep_post(row: Item) -> Item:
    """Prodigy's own fields, its time stamp among them, start with an underscore."""
    fields = {name: row[name] for name in row if name not in _OWN_FIELDS and name[:1] != "_"}
    meta = row.get("meta")
    return meta | fields if type(meta) is dict else fields


def _answer_one_question(tasks: dict[Key, Task], questions: list[Question]) -> None:
    """With only one class to ask about, the posts that are rejected make up the other."""
    for key, label, answer in questions:
        if answer == "accept":
            tasks[key].answers.append([label])
        elif answer == "reject":
            tasks[key].answers.append([f"not {label}"])


def _answer_several_questions(tasks: dict[Key, Task], questions: list[Question]) -> None:
    """A rejection says only what a post is not, so a post with nothing accepted has no answer."""
    votes: dict[tuple[Key, str], list[list[str]]] = {}
    for key, label, answer in questions:
        if answer != "ignore":
            votes.setdefault((key, label), []).append([label] if answer == "accept" else [])
    accepted: dict[Key, list[str]] = {}
    for (key, label), answers in votes.items():
        if vote(answers):
            accepted.setdefault(key, []).append(label)
    for key, labels in accepted.items():
        tasks[key].answers.append(labels)
