"""The readable part of a model, which `model.json` holds."""

import msgspec

from tadcli.models.calibration import Calibration
from tadcli.models.cascade import Cascade
from tadcli.models.member import MemberCard
from tadcli.records.operating_point import Target

IMPORTED = "imported"  # the method of a classifier that came from Hugging Face


class Validation(msgspec.Struct, frozen=True):
    posts: int | None  # format 1 kept only the accuracy
    accuracy: float
    macro_f1: float | None
    micro_f1: float | None = None  # of a multi-label model

    @property
    def main_score(self) -> float:
        """The score by which models are compared."""
        return self.accuracy if self.micro_f1 is None else self.micro_f1

    def __str__(self) -> str:
        name = "accuracy" if self.micro_f1 is None else "micro-F1"
        main = f"{name} {self.main_score:.1%}"
        if self.macro_f1 is None:
            return main
        return f"{main}, macro-F1 {self.macro_f1:.1%}, on {self.posts:,} posts"


class SheetCard(msgspec.Struct, frozen=True):
    """A sheet of fresh labels that a model learned."""

    name: str
    labels: int
    key: str  # its lowest post key, by which it is known under any name


class Origin(msgspec.Struct, frozen=True):
    """How one model of a lineage was made."""

    name: str
    method: str
    parent: str | None = None
    date: str | None = None
    sheets: list[SheetCard] = []


class OperatingPoint(msgspec.Struct, frozen=True, kw_only=True):
    """A move of the decision rule that gives one class a chosen precision or recall."""

    label: str
    metric: str  # "precision" or "recall"
    target: float
    offset: float  # added to that class's logit
    posts: int  # on which it was set, and reached these scores
    precision: float
    recall: float

    @property
    def aim(self) -> Target:
        return Target(self.metric, self.label, self.target)


class Card(msgspec.Struct, frozen=True, kw_only=True):
    name: str = ""
    method: str = "train"
    labels: list[str]
    multi_label: bool = False  # a post may have any number of the classes
    calibration: Calibration = Calibration()
    offsets: list[float] | None = None  # the decision rule adds these to the calibrated logits
    cascade: Cascade | None = None
    operating_point: OperatingPoint | None = None
    validation: Validation | None = None
    period: tuple[str, str] | None = None  # the first and last post that it learned from
    lineage: list[Origin] = []  # the oldest ancestor first, and the model itself last
    members: list[MemberCard] = []
