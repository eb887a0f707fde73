"""What a method is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.corpus import Corpus, NewerPost, classes_of
from tadcli.learning.examples import Examples
from tadcli.learning.teachers import check_given_labels
from tadcli.models.card import SheetCard
from tadcli.models.model import Model
from tadcli.models.multi_label import make_task
from tadcli.models.settings import Settings
from tadcli.models.task import Task
from tadcli.models.topic_model import TopicModel
from tadcli.records.record import class_names

FEW_LABELS = 500


@dataclass(frozen=True)
class Run:
    """One training run."""

    corpus: Corpus
    settings: Settings
    parent: Model | None = None  # the model to go on from
    vae: TopicModel | None = None
    sheets: Sequence[SheetCard] = ()  # where the corpus's fresh labels came from
    checkpoints: Checkpoints | None = None
    teacher_vectors: dict[str, np.ndarray] = field(default_factory=dict)  # runs may share these

    @cached_property
    def task(self) -> Task:
        """The parent's classes, then the corpus's others in the order of the alphabet."""
        names = sorted(class_names(classes_of(self.corpus.gold)).values())
        if self.parent:
            return self.parent.task.with_labels(names)
        return make_task(names, multi_label=self.corpus.multi_label)

    @cached_property
    def gold(self) -> Examples:
        return Examples.labelled(self.corpus.gold, self.task)

    @cached_property
    def val(self) -> Examples:
        return Examples.labelled(self.corpus.val, self.task)

    @cached_property
    def newer(self) -> list[NewerPost]:
        """The newer posts that may be pseudo-labelled."""
        return check_given_labels(self.corpus.newer, self.task)

    @property
    def lacks_history(self) -> bool:
        """Then the parent knows far more than the gold labels can teach, and no post shows that."""
        return self.parent is not None and not self.val and len(self.gold) < FEW_LABELS

    def without_newer_posts(self) -> Run:
        return replace(self, corpus=replace(self.corpus, newer=[]))
