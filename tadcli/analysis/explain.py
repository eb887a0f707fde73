"""The words and topics behind a prediction."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from scipy.special import logsumexp

from tadcli.analysis.results import Attribution, TopicShare, WordWeight
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor, without_prediction
from tadcli.models.store import within
from tadcli.models.topic_model import TopicModel
from tadcli.records.record import Record
from tadcli.text.words import pieces

if TYPE_CHECKING:
    from tadcli.models.encoders.base import Encoder

MAX_PIECES = 300  # each costs a prediction, and encoders read no further anyway
TOP_TOPICS = 3


def explain(
    records: Iterable[Record],
    models: Sequence[Model],
    topics: TopicModel | None = None,
    device: str = "auto",
) -> Iterator[Record]:
    """Each record with one explanation for each model. `topics` serves those that have none.

    A multi-label model gives one for each class that it predicts, or else for the nearest one.
    """
    explainers = [_Explainer(model, model.members[0].topics or topics, device) for model in models]
    for record in records:
        explanations = [one for own in explainers for one in own.explain(record["text"])]
        added = {"kind": "explanation", "explanations": msgspec.to_builtins(explanations)}
        yield without_prediction(record) | added


class _Explainer:
    def __init__(self, model: Model, topics: TopicModel | None, device: str) -> None:
        self.model, self.member, self.topics = model, model.members[0], topics
        self.usual = Predictor(model, device)
        self.exact = Predictor(model, device, exact=True)  # rounding would drown the small effects

    def explain(self, text: str) -> Iterator[Attribution]:
        said = self.usual.annotate([{"text": text}])[0]
        parts = pieces(text)
        if len(parts) > MAX_PIECES:
            parts[MAX_PIECES:] = ["".join(parts[MAX_PIECES:])]
        words = [i for i, part in enumerate(parts) if not part.isspace()]
        texts = ["".join(parts), *("".join(parts[:i] + parts[i + 1 :]) for i in words)]
        logits = self.exact.model.logits(texts)
        attention, topics = self._attention(parts) or [], self._topics(text)
        for label in self._choose_classes(said["prediction"], logits[0]):
            # Occlusion: how far the log-odds of the class fall when each piece is left out.
            odds = self._log_odds(logits, self.model.labels.index(label))
            weights = np.zeros(len(parts))
            weights[words] = odds[0] - odds[1:]
            columns = zip_longest(parts, weights.round(4).tolist(), attention)
            yield Attribution(
                model=said["model"],
                model_folder=said.get("model_folder", msgspec.UNSET),
                prediction=said["prediction"],
                explained=label if self.model.card.multi_label else msgspec.UNSET,
                confidence=said["confidence"],
                words=[WordWeight(*word) for word in columns],
                topics=topics,
            )

    def _choose_classes(self, prediction: str | list[str], logits: np.ndarray) -> list[str]:
        if isinstance(prediction, str):
            return [prediction]
        return prediction or [self.model.labels[(logits + self.model.offsets).argmax()]]

    def _log_odds(self, logits: np.ndarray, place: int) -> np.ndarray:
        if self.model.card.multi_label:
            return logits[:, place]
        return logits[:, place] - logsumexp(np.delete(logits, place, axis=1), axis=1)

    @cached_property
    def _encoder(self) -> Encoder | None:
        from tadcli.models.encoders import PRETRAINED, encoder_class

        card = self.member.card
        if card.architecture not in PRETRAINED:
            return None
        weights = within("encoder", self.member.weights)
        return encoder_class(card.architecture)(card.config, weights).eval().requires_grad_(False)

    def _attention(self, parts: list[str]) -> list[float] | None:
        """Figure 7: each piece's share of the last layer's attention, over all heads and tokens."""
        if self._encoder is None:
            return None
        # The tokens of a piece are those by which it lengthens the text before it.
        prefixes = self.member.tokenizer(["".join(parts[:i]) for i in range(len(parts) + 1)])
        paid = self._encoder.attention(prefixes.take(np.array([len(parts)])))
        if paid is None:
            return None
        opening = int(prefixes[0][0] == prefixes[len(parts)][0] and len(prefixes[0]) > 1)
        ends = opening + np.maximum.accumulate(prefixes.lengths) - prefixes.lengths[0]
        shares = np.diff(np.pad(paid.cumsum(0).numpy(), (1, 0))[np.minimum(ends, len(paid))])
        return (shares / max(shares.sum(), 1e-9)).round(4).tolist()

    def _topics(self, text: str) -> list[TopicShare]:
        if not self.topics:
            return []
        mixture = self.topics.mixtures(self.topics.bags([text]))[0]
        return [
            TopicShare(topic, round(mixture[topic].item(), 4), self.topics.card.top_words[topic])
            for topic in np.argsort(-mixture)[:TOP_TOPICS].tolist()
            if mixture[topic] > 1 / len(mixture)
        ]
