"""A trained classifier: weighted members, calibration, a decision rule and its lineage."""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError

from tadcli.errors import TadError
from tadcli.models import format_1, store
from tadcli.models.calibration import Calibration
from tadcli.models.card import IMPORTED, Card, OperatingPoint, Origin
from tadcli.models.encoders import BUILT_IN, PRETRAINED
from tadcli.models.label_map import LabelMap, rename
from tadcli.models.member import Member
from tadcli.models.multi_label import make_task
from tadcli.models.runtime.ensemble import Ensemble
from tadcli.models.seen import Mark, Seen
from tadcli.models.store import Files, nested, within
from tadcli.models.task import Answer, Task

BATCH_POSTS = 2048
OFFSETS_FIELD = "tadcli_decision_offsets"  # of config.json, for an export whose logits hold them
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True, repr=False)
class Model:
    KIND = "classifier"

    card: Card
    members: Sequence[Member]
    seen: Seen = field(default_factory=Seen)
    supervised_files: Files = field(default_factory=dict)  # see `supervised`
    # These are not saved.
    folder: str | None = None  # where it was loaded from
    device: str = "auto"
    exact: bool = False  # every member computes every post, in float32

    def __repr__(self) -> str:
        return f"<tadcli model {self.card.name}: {self.encoder}, {len(self.labels)} classes>"

    def __getstate__(self) -> dict[str, Any]:
        """Without the open runtimes, which cannot be sent to another process."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @property
    def labels(self) -> list[str]:
        """The classes, in the order of the columns of `predict_proba`."""
        return self.card.labels

    @property
    def task(self) -> Task:
        return make_task(self.card.labels, multi_label=self.card.multi_label)

    @property
    def encoder(self) -> str:
        return self.card.members[0].encoder

    @cached_property
    def supervised(self) -> Model:
        """The model that this one was self-trained from, or else this one."""
        if not self.supervised_files:
            return self
        model = Model.from_files(self.supervised_files)
        member = model.members[0]
        shared = nested("encoder", within("encoder", self.members[0].weights))
        whole = replace(member, weights=shared | member.weights)
        return replace(model, members=[whole, *model.members[1:]])

    def with_supervised(self, supervised: Model) -> Model:
        """The model with that one inside it, less the frozen layers, which the two share."""
        mine, member = self.members[0].weights, supervised.members[0]
        own_weights = {
            name: weight
            for name, weight in member.weights.items()
            if name.startswith("head.") or not np.array_equal(weight, mine[name])
        }
        members = [replace(member, weights=own_weights), *supervised.members[1:]]
        files = replace(supervised, members=members).files()
        files[store.INDEX] = msgspec.json.encode(supervised.card)
        return replace(self, supervised_files=files)

    def with_card(self, **changes: Any) -> Model:
        return replace(self, card=msgspec.structs.replace(self.card, **changes))

    def with_label_map(self, label_map: LabelMap) -> Model:
        """The model with its classes renamed."""
        labels = rename(self.labels, label_map)
        point = self.card.operating_point
        if point:
            point = msgspec.structs.replace(point, label=labels[self.labels.index(point.label)])
        renamed = self.with_card(labels=labels, operating_point=point)
        if self.supervised_files:
            return renamed.with_supervised(self.supervised.with_card(labels=labels))
        return renamed

    def with_operating_point(self, point: OperatingPoint) -> Model:
        """It gives other answers, and so gets another name."""
        checksum = zlib.crc32(msgspec.json.encode([self.card.name, point]))
        name = f"threshold-{checksum >> 8:06x}"
        origin = Origin(name, "threshold", self.card.name, datetime.now(UTC).date().isoformat())
        lineage = [*self.card.lineage, origin]
        changed = self.with_card(name=name, operating_point=point, lineage=lineage)
        return replace(changed, folder=None)

    def predict(self, texts: Iterable[str]) -> list[Answer]:
        """The label of each text. A multi-label model gives a list for each, which may be empty."""
        return self.task.names(self.decide(self.logits(_as_texts(texts))))

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Calibrated probabilities, (texts, classes)."""
        texts = _as_texts(texts)
        return self.probabilities(self.logits(texts), self.seen.marks(texts))

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """The members' logits, summed and calibrated."""
        logits = np.zeros((len(texts), len(self.labels)))
        for start in range(0, len(texts), BATCH_POSTS):
            batch = slice(start, start + BATCH_POSTS)
            logits[batch] = self._batch_logits(texts[batch])
        return logits

    def probabilities(self, logits: np.ndarray, marks: Sequence[Mark]) -> np.ndarray:
        """A model is too sure of posts that it was self-trained on, so those are scaled again."""
        self_trained = np.array([mark == "text" for mark in marks], bool)
        temperatures = np.where(self_trained, self.card.calibration.seen_temperature, 1)
        return self.task.probabilities(logits / temperatures[:, None])

    def decide(self, logits: np.ndarray) -> np.ndarray:
        """The decision rule. Its answers have the form of the task's targets."""
        return self.task.decide(logits + self.offsets)

    @cached_property
    def offsets(self) -> np.ndarray:
        """What the decision rule adds to each class's calibrated logit."""
        offsets = np.array(self.card.offsets or np.zeros(len(self.labels)), float)
        if point := self.card.operating_point:
            offsets[self.labels.index(point.label)] += point.offset
        return offsets

    @cached_property
    def _ensemble(self) -> Ensemble:
        return Ensemble(self.members, self.device)

    @cached_property
    def linear_member(self) -> Ensemble:
        """The last member alone, with which a cascade begins."""
        return Ensemble(self.members[-1:], self.device)

    def _batch_logits(self, texts: Sequence[str]) -> np.ndarray:
        cascade = self.card.cascade
        # An operating point rests on the order of the surest posts, which a cascade would change.
        if self.exact or cascade is None or self.card.operating_point:
            return self._ensemble_logits(texts)
        logits = cascade.estimate(self.linear_member.logits(texts, exact=True))
        unsure = np.flatnonzero(self.task.margins(logits + self.offsets) <= cascade.margin)
        if len(unsure):
            logits[unsure] = self._ensemble_logits([texts[i] for i in unsure.tolist()])
        return logits

    def _ensemble_logits(self, texts: Sequence[str]) -> np.ndarray:
        calibration = self.card.calibration
        if self.exact or calibration.recheck_margin is None:
            return calibration.apply(self._ensemble.logits(texts, exact=True))
        logits = self._ensemble.logits(texts, exact=False)
        if self._ensemble.has_int8:
            shifts = self.offsets + calibration.bias
            margins = self.task.margins(logits + calibration.temperature * shifts)
            close = np.flatnonzero(margins < calibration.recheck_margin)
            if len(close):
                logits[close] = self._ensemble.logits(
                    [texts[i] for i in close.tolist()], exact=True
                )
        return calibration.apply(logits)

    def files(self) -> Files:
        files = {"seen.safetensors": self.seen.to_bytes()}
        for number, member in enumerate(self.members):
            files |= nested(f"member{number}", member.files())
        return files | nested("supervised", self.supervised_files)

    @classmethod
    def from_files(cls, files: Files) -> Model:
        card = msgspec.json.decode(files[store.INDEX], type=Card)
        members = []
        for number, member_card in enumerate(card.members):
            if member_card.architecture not in BUILT_IN + PRETRAINED:
                raise ValueError(f"unknown architecture {member_card.architecture!r}")
            members.append(Member.from_files(member_card, within(f"member{number}", files)))
        if not members:
            raise ValueError("it has no members")
        seen = Seen.from_bytes(files["seen.safetensors"])
        return cls(card, members, seen, within("supervised", files))

    def save(self, folder: str | Path) -> None:
        """Write the model to a folder, which may hold an earlier model and nothing else."""
        try:
            store.write_folder(folder, self.KIND, self.card, self.files())
        except OSError as error:
            raise TadError(f"{error.filename or folder}: {error.strerror}.") from error

    @classmethod
    def load(cls, folder: str | Path, label_map: LabelMap | None = None) -> Model:
        """A tadcli folder, or a Hugging Face sequence classifier by folder or name."""
        if Path(folder).is_file():
            raise TadError(
                f"{folder} is a file, and a model is a folder. tadcli opens no pickles. "
                "For a model of another kind, read a log of its answers with `tadcli collect`."
            )
        model = cls._import(str(folder)) if _is_on_hub(folder) else cls._read(folder)
        return model.with_label_map(label_map) if label_map else model

    @classmethod
    def _import(cls, name: str) -> Model:
        from tadcli.models import hub

        member, config = hub.load_classifier(name)
        offsets = config.get(OFFSETS_FIELD)
        if offsets:
            bias = member.weights["head.bias"] - np.array(offsets, np.float32)
            member = replace(member, weights=member.weights | {"head.bias": bias})
        own_name = make_name([member], IMPORTED)
        card = Card(
            name=own_name,
            method=IMPORTED,
            labels=hub.read_labels(name, config),
            multi_label=hub.is_multi_label(config),
            calibration=Calibration(recheck_margin=None),
            offsets=offsets,
            lineage=[Origin(own_name, IMPORTED)],
            members=[member.card],
        )
        return cls(card, [member], Seen(incomplete=True), folder=name)

    @classmethod
    def _read(cls, folder: str | Path) -> Model:
        index, files = store.read_folder(folder)
        if index.kind != cls.KIND:
            raise TadError(f"{folder} holds a {index.kind}, not a classifier. Pass it as `vae=`.")
        try:
            if index.tadcli_format == 1:
                files = format_1.migrate(files)
            return replace(cls.from_files(files), folder=str(folder))
        except (KeyError, ValueError, SafetensorError) as error:
            raise store.damaged(folder, str(error)) from None


def make_name(members: Sequence[Member], method: str) -> str:
    checksum = 0
    for member in members:
        checksum = member.checksum(checksum)
    return f"{method}-{checksum >> 8:06x}"


def _is_on_hub(folder: str | Path) -> bool:
    """Whether it is a Hugging Face folder or name. A slip in a local path is sent nowhere."""
    path = Path(folder)
    if path.exists():
        return (path / "config.json").is_file() and not (path / store.INDEX).exists()
    is_name = isinstance(folder, str) and _HUB_NAME.fullmatch(folder) is not None
    return is_name and not path.parent.exists()


def _as_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise TadError('Give a list of texts, such as ["one post"] or frame["text"].')
    listed = list(texts)
    for number, text in enumerate(listed):
        if not isinstance(text, str):
            raise TadError(f"Text {number} is {text!r:.60}, not a string. Remove or replace it.")
    return listed
