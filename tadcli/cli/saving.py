"""What the commands that learn do with their model: the folder, the summary and the records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from tadcli.cli.output import emit, emit_batches, on_terminal
from tadcli.learning import parallel
from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.outputs import with_predictions
from tadcli.models import store
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.progress import log
from tadcli.records.record import Record

if TYPE_CHECKING:
    from rich.console import Console

MODELS = Path("models")
CLASSES_SHOWN = 12


@contextmanager
def reserve_folder(save: str | None, name: str, kind: str) -> Iterator[Path]:
    """The folder to save to, held for this run alone."""
    with ExitStack() as stack:
        if save:
            folder = Path(save)
            stack.enter_context(store.reserved(folder, kind))
        else:
            stack.callback(_remove_if_empty, MODELS)
            folder = _reserve_new_folder(stack, name, kind)
        yield folder
    log.info(f"Saved the {kind} to {folder}")


def _reserve_new_folder(stack: ExitStack, name: str, kind: str) -> Path:
    """The first that holds no model, so that a rerun finds the checkpoints of a stopped run."""
    for number in count(1):
        folder = MODELS / f"{name}-{number}"
        if store.is_unused(folder):
            with suppress(store.FolderInUse):
                stack.enter_context(store.reserved(folder, kind))
                break
    return folder


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def learn_and_save(learn: Callable[[Checkpoints], Model], save: str | None, method: str) -> Model:
    if parallel.rank():  # the first process saves, resumes and speaks for all
        log.disabled = True
        return learn(Checkpoints(Path(save or MODELS)))
    with reserve_folder(save, method, Model.KIND) as folder:
        model = learn(Checkpoints(folder))
        model.save(folder)
    return replace(model, folder=str(folder))


def write_predictions(
    model: Model,
    records: Iterable[Record],
    output: str | None,
    format: str | None,
    sheet_rows: Sequence[Record] = (),
) -> None:
    """A terminal gets a summary of the model instead."""
    if parallel.rank():
        return
    if on_terminal(output) and not format:
        emit([_summarise(model)], output, format, _draw_summary)
        return
    predictor = Predictor(model, model.device)
    emit_batches(with_predictions(records, predictor, sheet_rows), output, format)


def _summarise(model: Model) -> Record:
    card, seen = model.card, model.seen
    classes = ", ".join(model.labels[:CLASSES_SHOWN])
    if len(model.labels) > CLASSES_SHOWN:
        classes += f" and {len(model.labels) - CLASSES_SHOWN} more"
    learned = f"{seen.labelled_posts:,} labelled and {seen.unlabelled_posts:,} unlabelled posts"
    if card.period:
        learned += f", {card.period[0][:10]} to {card.period[1][:10]}"
    facts = {"model": card.name, "encoder": model.encoder, "classes": classes, "learned": learned}
    if card.validation:
        facts["validation"] = str(card.validation)
    facts["next"] = f"tadcli predict --model {model.folder} NEW.jsonl | tadcli eval"
    return facts


def _draw_summary(console: Console, summaries: list[Record]) -> None:
    from tadcli.cli.draw.tables import draw_table

    draw_table(console, [">", ""], list(summaries[0].items()))
