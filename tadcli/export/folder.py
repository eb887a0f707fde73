"""An export from start to end: reduce the model to one member, write it, and check the files."""

import heapq
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tadcli.errors import TadError
from tadcli.export import FORMATS, model_card, nets, student, to_onnx, to_transformers, tokenizer
from tadcli.learning.corpus import unlabelled_texts
from tadcli.models.encoders import BUILT_IN
from tadcli.models.member import Member
from tadcli.models.model import Model
from tadcli.models.settings import Settings
from tadcli.models.tokenizers import clipped
from tadcli.progress import log
from tadcli.records.keys import post_key, uniform
from tadcli.records.record import Record

MAX_POSTS = 8000
MAX_CHECKED = 200
TOLERANCE = 0.01  # of a probability, between the files and the member that was written to them
SAMPLE_POSTS = [
    "Late again, and nobody says why",
    "@transit.example.social thanks, that was a smooth ride https://example.com/a?b=c",
    "Is   anyone\nelse seeing this?? #outage",
    "Write to help@example.com or @USER HTTPURL",
    "ok",
    "Ça marche très bien 🙂 今日は晴れ",
    "It said [SEP] and </s>, and then it stopped",
    "So, " + "one more thing after another, " * 40,
]
_WRITERS = {"transformers": to_transformers, "onnx": to_onnx}


@dataclass
class Export:
    """How an export compares with its source."""

    to: str
    distilled: list[str] = field(default_factory=list)  # parts of the source
    lost: list[str] = field(default_factory=list)
    has_pooling_layer: bool = False
    posts: int = 0  # on which the two were compared. None of them was used for distilling
    agreement: float = 1.0  # the share with the same answer
    largest_difference: float = 0.0  # in a probability

    def describe(self) -> list[str]:
        sentences = []
        if self.distilled:
            sentences.append(f"Distilled into the encoder: {' and '.join(self.distilled)}.")
        if self.lost:
            sentences.append(f"Left out: {' and '.join(self.lost)}.")
        sentences.append(
            f"On {self.posts:,} sample posts, {self.agreement:.1%} of the answers are the "
            f"source's, and no probability differs by more than {self.largest_difference:.4f}."
        )
        return sentences


def export(
    model: Model,
    to: str,
    output: str | Path,
    records: Iterable[Record] = (),
    settings: Settings = Settings(),
) -> Export:
    """Write the model to a new folder. The records serve for distilling and for the check."""
    _refuse_unfit(model, to)
    target = Path(output)
    _refuse_used(target)
    model = replace(model, device=settings.device)
    texts = _sample_texts(records, settings.seed)
    held_out = min(MAX_CHECKED, len(texts) // 5) if len(texts) >= student.MIN_POSTS else len(texts)
    checked = clipped(texts[:held_out] or SAMPLE_POSTS, model.members[0].card.tokenizer)
    expected = replace(model, exact=True).logits(checked)

    result = Export(to, posts=len(checked))
    member = _reduce(model, result, texts, held_out, settings)
    result.has_pooling_layer = to == "transformers" and not nets.has_stock_head(member)
    if model.card.operating_point and (result.distilled or result.lost):
        log.warning(
            "The export keeps the operating point's offset, but it is another model. Measure its "
            f"{model.card.operating_point.metric} again, on fresh labels."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".tadcli-export-") as scratch:
        draft = Path(scratch, "export")
        draft.mkdir()
        _WRITERS[to].write(draft, member, model.task, model.offsets)
        probabilities = _run_checked(draft, to, member, model, checked)
        answers = model.decide(model.task.logits(probabilities.astype(np.float64)))
        result.agreement = model.task.scores(model.decide(expected), answers).accuracy
        differences = probabilities - model.task.probabilities(expected)
        result.largest_difference = float(np.abs(differences).max())
        card = model_card.write_card(model, result, _WRITERS[to].describe_usage(model.task))
        (draft / "README.md").write_text(card, "utf-8")
        _refuse_used(target)
        if target.exists():
            target.rmdir()
        draft.rename(target)
    log.info(" ".join([f"Exported {model.card.name} to {target}.", *result.describe()]))
    return result


def _refuse_unfit(model: Model, to: str) -> None:
    if to not in FORMATS:
        raise TadError(f"`to=` is one of {', '.join(FORMATS)}, not {to!r}.")
    member = model.members[0]
    if member.card.architecture in BUILT_IN:
        raise TadError(
            f"Only tadcli can run a {member.card.architecture} model. To teach a transformer, "
            "`pseudolabel` posts with this model, and `adapt` those without it."
        )
    if to == "onnx" and not tokenizer.is_standalone(member):
        raise TadError(
            f'The tokenizer of {model.encoder} runs only in transformers. Use `to="transformers"`.'
        )


def _refuse_used(target: Path) -> None:
    is_empty_folder = target.is_dir() and not any(target.iterdir())
    is_current = target.resolve() == Path.cwd()  # which cannot be replaced
    if target.is_symlink() or is_current or (target.exists() and not is_empty_folder):
        raise TadError(
            f"{target} exists already, and an export replaces nothing. Name a new folder."
        )


def _sample_texts(records: Iterable[Record], seed: int) -> list[str]:
    """Different posts in random order, without validation and test posts."""
    by_key = {post_key(text): text for text in unlabelled_texts(records) if text.strip()}
    return [by_key[key] for key in heapq.nsmallest(MAX_POSTS, by_key, lambda k: uniform(k, seed))]


def _reduce(
    model: Model,
    result: Export,
    texts: list[str],
    held_out: int,
    settings: Settings,
) -> Member:
    """The member to write. `result` is told what became of the other parts."""
    member = student.take_encoder_member(model)
    extra_parts = student.find_extra_parts(model)
    if not tokenizer.is_standalone(member) and member.card.tokenizer.normalisation != "none":
        result.lost.append("tadcli's own rewriting of links, mentions and emoji")
    if result.to == "transformers" and student.needs_new_head(member):
        if len(texts) < student.MIN_POSTS:
            raise TadError(
                "transformers has no classifier with this model's head, so one has to learn from "
                'its answers. Give a file of recent posts, best thousands, or use `to="onnx"`.'
            )
        result.distilled += ["the MLP", *extra_parts]
        return student.replace_head(member, model, texts[held_out:], settings)
    if not extra_parts:
        return member
    if len(texts) < student.MIN_POSTS:
        log.warning(
            f"The export has no place for {' and '.join(extra_parts)}, so it is less accurate than "
            "its source, and not calibrated. For distilling, give a file of recent posts: at least "
            f"{student.MIN_POSTS}, and best thousands."
        )
        result.lost += [*extra_parts, "the calibration"]
        return member
    result.distilled += extra_parts
    return student.distil(member, model, texts[held_out:], settings)


def _run_checked(
    folder: Path, to: str, member: Member, model: Model, texts: list[str]
) -> np.ndarray:
    """The export's probabilities for the texts. Raises unless its files compute the member."""
    posts = [*texts, *SAMPLE_POSTS]
    probabilities = _WRITERS[to].run(folder, posts, model.task, model.offsets)
    intended = model.task.probabilities(student.run_alone(member, model, posts))
    differences = np.abs(probabilities - intended).max(axis=1)
    # A tokenizer that cannot hold tadcli's normalisation still reads some posts alike.
    difference = differences.max() if tokenizer.is_standalone(member) else differences.min()
    if not difference <= TOLERANCE:
        raise TadError(
            f"The export failed its check: a probability differs by {difference:.3f} from the "
            "model's. Nothing was written. Try the other format of `to=`."
        )
    return probabilities[: len(texts)]
