"""The one path from a model and a post to a prediction."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from tadcli.models.calibration import margins, softmax
from tadcli.models.model import Model
from tadcli.models.runtime import open_runtime
from tadcli.models.seen import Mark
from tadcli.models.store import within
from tadcli.progress import log
from tadcli.records.jsonl import batched
from tadcli.records.record import Record


def apply_head(head: Any, b: Any, z: Any) -> Any:
    """Eq. 2, then Eq. 1 up to its softmax. It takes NumPy arrays and torch tensors alike."""
    from_topics = 0 if z is None else z @ head["topics"].T
    if "text" not in head:  # the encoder gives logits itself
        return b + from_topics + head["bias"]
    r = (b @ head["text"].T + from_topics + head["text_bias"]).clip(min=0)
    return r @ head["out"].T + head["bias"]


class Predictor:
    def __init__(self, model: Model, device: str = "auto", *, exact: bool = False) -> None:
        """With `exact`, every post is computed in float32, and not only the close calls."""
        self.model = model
        self._head = within("head", model.weights)
        self._exact, self._rough = open_runtime(model, device)
        if exact:
            self._rough = None
        self._partner = Predictor(model.partner, device) if model.partner else None
        self._told_of_cut = False

    @classmethod
    def load(cls, folder: str | Path, device: str = "auto", *, exact: bool = False) -> "Predictor":
        return cls(Model.load(folder), device, exact=exact)

    def read(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each post's vector b, and its calibrated logits."""
        model, calibration = self.model, self.model.card.calibration
        tokens = model.tokenizer(texts)
        self._tell_of_cut(tokens.lengths)
        z = self._topic_features(texts)
        added = calibration.partner_weight * self._partner.read(texts)[1] if self._partner else 0
        b = (self._rough or self._exact)(tokens).astype(np.float64)  # so a batch leaves no trace
        if self._rough:
            lead = margins(apply_head(self._head, b, z) + added)
            if len(close := np.flatnonzero(lead < calibration.close_call)):
                b[close] = self._exact(tokens.take(close))
        return b, (apply_head(self._head, b, z) + added) / calibration.temperature

    def rounding_error(self, texts: Sequence[str]) -> float:
        """How far the fast arithmetic typically moves the lead of one class over the next."""
        if not self._rough:
            return 0.0
        tokens, z = self.model.tokenizer(texts), self._topic_features(texts)
        exact, rough = (
            apply_head(self._head, run(tokens), z) for run in (self._exact, self._rough)
        )
        moved = np.take_along_axis(rough - exact, np.argsort(exact, axis=1)[:, -2:], axis=1)
        return float(np.sqrt(np.mean(np.diff(moved) ** 2)))

    def probabilities(self, texts: Sequence[str], marks: list[Mark] | None = None) -> np.ndarray:
        """(posts, classes), in the order of the model's labels. `marks` spares looking them up."""
        seen = [mark == "text" for mark in marks or self.model.seen.marks(texts)]
        temperature = np.where(seen, self.model.card.calibration.seen_temperature, 1)
        return softmax(self.read(texts)[1] / temperature[:, None])

    def annotate(
        self, records: list[Record], where: Callable[[Record], bool] | None = None
    ) -> list[Record]:
        """Copies of the records, with a prediction on each, or on those `where` it is wanted."""
        if where:
            wanted = list(map(where, records))
            done = iter(self.annotate(list(compress(records, wanted))))
            return [next(done) if want else r for r, want in zip(records, wanted, strict=True)]
        if not records:
            return []
        card, texts = self.model.card, [record["text"] for record in records]
        marks = self.model.seen.marks(texts)
        probabilities = self.probabilities(texts, marks)
        confidence = probabilities.max(axis=1)
        columns = zip(
            records,
            probabilities.argmax(axis=1).tolist(),
            confidence.round(4).tolist(),
            card.calibration.expected_accuracy(confidence).round(4).tolist(),
            marks,
            strict=True,
        )
        labels, name = card.labels, card.name
        return [
            {
                **record,
                "prediction": labels[best],
                "confidence": sure,
                "expected_accuracy": expected,
                "model": name,
                "seen": seen,
            }
            for record, best, sure, expected, seen in columns
        ]

    def stream(self, records: Iterable[Record]) -> Iterator[Record]:
        for batch in batched(records):
            yield from self.annotate(batch)

    def _topic_features(self, texts: Sequence[str]) -> np.ndarray | None:
        topics = self.model.topics
        return topics.features(topics.bags(texts)) if topics else None

    def _tell_of_cut(self, lengths: np.ndarray) -> None:
        tokenizer_config = self.model.card.tokenizer_config
        if (
            not self._told_of_cut
            and tokenizer_config.tokenizer != "ngrams"
            and tokenizer_config.max_tokens in lengths
        ):
            self._told_of_cut = True
            log.info(f"Long posts are cut to their first {tokenizer_config.max_tokens} tokens.")
