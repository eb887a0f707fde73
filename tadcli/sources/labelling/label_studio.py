"""Label Studio's Choices: JSON with a task a row, CSV or JSON-MIN with an answer a row.

The tool's own time stamps and predictions are never read.
"""

from collections.abc import Iterable
from itertools import chain

from tadcli.errors import TadError
from tadcli.records.codec import loads
from tadcli.records.record import DERIVED_FIELDS
from tadcli.sources.columns.names import plain
from tadcli.sources.labelling.answers import Task, merge_tasks
from tadcli.sources.post import Item

NAME = "Label Studio"

# The flat exports overwrite an imported column that has one of these names.
_OWN_COLUMNS = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_RENAMED = "_data_"  # the prefix of an imported column that has the name of a question
_NO_QUESTIONS = {"id", "text", "suggestion", "weight", *DERIVED_FIELDS} - {"topic"}
_USUAL_QUESTIONS = {"label", "sentiment", "choice"}  # as in the tool's templates
_SPELLINGS = {plain(name): name for name in (*_OWN_COLUMNS, *_NO_QUESTIONS, *_USUAL_QUESTIONS)}
_LONGEST_CHOICE = 60

Rows = Iterable[tuple[int, Item]]


def wrote(item: Item) -> bool:
    return _is_task(item) or _respell(item).keys() >= {"annotator", "annotation_id", "lead_time"}


def read_tasks(name: str, rows: Rows, question: str | None) -> tuple[str, list[Task]]:
    """The column for the labels, and the tasks. `question` may also name an imported column."""
    rows = iter(rows)
    first = next(rows)
    read = _read_json if _is_task(first[1]) else _read_flat
    return read(name, chain([first], rows), question)


def _is_task(item: Item) -> bool:
    answers = item.get("annotations", item.get("completions"))
    if type(item.get("data")) is not dict or type(answers) is not list:
        return False
    return all(type(answer) is dict and "result" in answer for answer in answers)


def _choose_question(name: str, questions: list[str], named: str | None) -> tuple[str, str | None]:
    """The column for the labels, and the question whose answers go there."""
    if named in questions:
        return named, named
    if named not in (None, "label"):  # the labels were imported with the posts
        return "answers", None
    if "label" in questions:
        return "label", "label"
    if len(questions) > 1:
        listed = " or ".join(f'"{question}"' for question in questions[:10])
        raise TadError(
            f"{name}: the labels may be {listed}. Pass `label=` to `collect`, "
            'or name the Choices "label" in Label Studio.'
        )
    return "label", questions[0] if questions else None


def _read_json(name: str, rows: Rows, named: str | None) -> tuple[str, list[Task]]:
    posts = [(line, {**task["data"]}, _read_annotations(task)) for line, task in rows]
    questions = dict.fromkeys(key for _, _, answers in posts for each in answers for key in each)
    column, question = _choose_question(name, list(questions), named)
    tasks = []
    for line, data, answers in posts:
        task = Task(line, data)
        if question:
            task.answers = [answer.get(question, []) for answer in answers]
        tasks.append(task)
    return column, tasks


def _read_annotations(task: Item) -> list[dict[str, list[str]]]:
    """The choices for each question, of each annotation that counts."""
    annotations = task["annotations"] if "annotations" in task else task["completions"]
    done = [
        each for each in annotations if not each.get("was_cancelled") and not each.get("skipped")
    ]
    done = [each for each in done if each.get("ground_truth")] or done
    return [
        {
            str(result["from_name"]): list(result["value"]["choices"])
            for result in annotation["result"] or ()
            if result.get("type") == "choices"
        }
        for annotation in done
    ]


def _read_flat(name: str, rows: Rows, named: str | None) -> tuple[str, list[Task]]:
    rows = [(line, _respell(row)) for line, row in rows]
    table = [row for _, row in rows]
    if named and named != "label" and any(named in row for row in table):
        questions = [named]
    else:
        questions = _find_questions(table)
    column, question = _choose_question(name, questions, named)
    keyed = []
    for line, row in rows:
        task = Task(
            line, {key: row[key] for key in row if key not in _OWN_COLUMNS and key != question}
        )
        if question and row.get("annotation_id"):
            task.answers.append(_read_choices(row.get(question)))
        keyed.append(((str(row.get("id")), _longest_value(task.fields)), task))
    return column, merge_tasks(keyed)


def _respell(row: Item) -> Item:
    """With the tool's own spelling of names, where a person has tidied them to `Lead Time`."""
    return {_SPELLINGS.get(plain(name), name): value for name, value in row.items()}


def _longest_value(fields: Item) -> str:
    """The text, whatever it is called. It tells posts apart whose imported ids are the same."""
    return max(map(str, fields.values()), key=len, default="")


def _find_questions(table: list[Item]) -> list[str]:
    """The columns that may hold answers. A flat export does not tell them from imported ones."""
    names = dict.fromkeys(chain.from_iterable(table))
    certain = [name.removeprefix(_RENAMED) for name in names if name.startswith(_RENAMED)]
    possible = []
    for name in names:
        if name in _OWN_COLUMNS or name in _NO_QUESTIONS or name.startswith(_RENAMED):
            continue
        answered = [row for row in table if row.get(name) not in (None, "")]
        cells = [str(row[name]) for row in answered]
        if not answered or not all(row.get("annotation_id") for row in answered):
            continue
        if any(cell.startswith(('{"choices"', "{'choices'")) for cell in cells):
            certain.append(name)
        elif max(map(len, cells)) <= _LONGEST_CHOICE:
            possible.append(name)
    usual = [name for name in possible if name in _USUAL_QUESTIONS]
    return list(dict.fromkeys(certain)) or usual or possible


def _read_choices(cell: object) -> list[str]:
    if isinstance(cell, str) and cell.startswith('{"choices"'):
        cell = loads(cell.encode())
    if isinstance(cell, dict):
        return list(cell["choices"])
    return [] if cell in (None, "") else [str(cell)]
