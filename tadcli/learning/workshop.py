"""The pieces that the methods share, each made once, and only if it was not given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.corpus import Corpus, Labelled
from tadcli.learning.loop import Stage, fit
from tadcli.learning.stages import finished, new_model, recalibrated, widened
from tadcli.learning.topics import fit_topics
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings
from tadcli.models.topic_model import TopicModel
from tadcli.progress import track
from tadcli.records.record import class_names

FRESH_REPEATS = 4  # a newly labelled post says more about today than an old one does
REFRESHER = Stage("Learning the fresh labels", epochs=0.25, rate=0.5, noise=0.15)
HUMBLING_POSTS = 400


@dataclass
class Workshop:
    corpus: Corpus
    settings: Settings
    given_model: Model | None = None
    given_vae: TopicModel | None = None
    checkpoints: Checkpoints | None = None
    known: dict[str, np.ndarray] = field(default_factory=dict)  # the base's opinion of each text

    @property
    def gold(self) -> Labelled:
        return self.corpus.train + self.corpus.fresh * FRESH_REPEATS

    def supervised(self, settings: Settings, topics: TopicModel | None = None) -> Model:
        """A new classifier, trained on gold labels alone."""
        model = new_model(settings, self.gold.texts, self.gold.names)
        if topics:
            model = widened(model, settings, self.gold, topics)
        model = fit(model, self.gold, self.corpus.val, settings, Stage(), self.checkpoints)
        method, corpus = ("vae", self.corpus) if topics else ("train", self._history)
        return finished(model, method, corpus, settings.device)

    def continued(
        self,
        model: Model,
        pseudo: Labelled,
        settings: Settings,
        stage: Stage,
        topics: TopicModel | None = None,
    ) -> Model:
        """The model after more training, on gold and pseudo-labels together. Not yet finished."""
        lessons = self.gold + pseudo
        start = widened(model, settings, lessons, topics)
        return fit(start, lessons, self.corpus.val, settings, stage, self.checkpoints)

    def self_taught(self, model: Model, method: str) -> Model:
        """Finish a model that learned from pseudo-labels.

        It is sure of them, right or wrong. So on those posts it may claim what the base does.
        """
        model = finished(model, method, self.corpus, self.settings.device)
        if not (texts := self.corpus.trans[:: 1 + len(self.corpus.trans) // HUMBLING_POSTS]):
            return model
        confidence = self.base_opinion(texts).max(axis=1)
        accuracy = self.base.card.calibration.expected_accuracy(confidence).mean()
        logits = Predictor(model, self.settings.device).read(texts)[1]
        return recalibrated(model, model.card.calibration.humbled(logits, accuracy))

    @property
    def _history(self) -> Corpus:
        return replace(self.corpus, trans=[], trans_period=())

    @cached_property
    def base(self) -> Model:
        if not (model := self.given_model):
            return self.supervised(self.settings)
        classes = class_names(model.card.labels + self.corpus.fresh.labels)
        return self._refreshed(model) if len(classes) > len(model.card.labels) else model

    def _refreshed(self, model: Model) -> Model:
        """After a short spell on the fresh labels, or it would teach against their new classes."""
        fresh, train = self.corpus.fresh * FRESH_REPEATS, self.corpus.train
        lessons = train.thinned(len(fresh)) + fresh
        start = widened(model, self.settings, lessons + Labelled([], self.gold.names), model.topics)
        model = fit(start, lessons, self.corpus.val, self.settings, REFRESHER, self.checkpoints)
        return finished(model, "train", self._history, self.settings.device)

    @cached_property
    def vae(self) -> TopicModel:
        return self.given_vae or fit_topics(self.corpus.texts, self.settings)

    def base_opinion(self, texts: list[str]) -> np.ndarray:
        """The base model's probabilities, (posts, classes)."""
        if new := [text for text in texts if text not in self.known]:
            predictor = Predictor(self.base, self.settings.device)
            with track("Predicting", len(new)) as advance:
                for start in range(0, len(new), 512):
                    batch = new[start : start + 512]
                    self.known.update(zip(batch, predictor.probabilities(batch), strict=True))
                    advance(len(batch))
        return np.array([self.known[text] for text in texts])

    def pseudo_labelled(self, teacher: Callable[[list[str]], list[str]] | None = None) -> Labelled:
        """The trans posts under their given pseudo-labels, or else under the teacher's."""
        labels = dict(self.corpus.given)
        if missing := [text for text in self.corpus.trans if text not in labels]:
            labels.update(zip(missing, (teacher or self.base_labels)(missing), strict=True))
        return Labelled.of((text, label) for text in self.corpus.trans if (label := labels[text]))

    def base_labels(self, texts: list[str]) -> list[str]:
        return [self.base.card.labels[opinion.argmax()] for opinion in self.base_opinion(texts)]
