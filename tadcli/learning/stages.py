"""The steps that every method is made of: start or widen a model, train it, and finish it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec
import numpy as np
import torch

from tadcli.learning.corpus import Corpus, Labelled
from tadcli.models.calibration import Calibration, best_temperature, softmax
from tadcli.models.classifier import new_head, resized_head
from tadcli.models.encoders import BUILT_IN, encoder_class, pretrained
from tadcli.models.model import Card, Model
from tadcli.models.predictor import Predictor
from tadcli.models.seen import Seen
from tadcli.models.settings import DEFAULT_ENCODER, Settings
from tadcli.models.store import nested, within
from tadcli.models.topic_model import TopicModel
from tadcli.records.record import class_names

MAX_CALIBRATION_POSTS = 5000
ROUNDING_SAMPLE = 64  # posts that show how far 8-bit arithmetic moves this model's logits
CLOSE_CALL = 1.25  # in standard deviations of that movement


def new_model(settings: Settings, texts: Sequence[str], labels: Iterable[str]) -> Model:
    torch.manual_seed(settings.seed)
    name, classes = settings.encoder or DEFAULT_ENCODER, list(class_names(labels).values())
    if name in BUILT_IN:
        start = encoder_class(name).start(settings, texts, len(classes), None)
    else:
        start = pretrained.start(name, settings)
    torch.manual_seed(settings.seed)
    head = new_head(start.width, settings.hidden, len(classes))
    card = Card(
        labels=classes,
        encoder=name,
        architecture=start.architecture,
        tokenizer_config=start.tokenizer_config,
        config=start.config,
    )
    return Model(card, start.tokenizer, nested("encoder", start.weights) | nested("head", head))


def widened(
    model: Model, settings: Settings, lessons: Labelled, topics: TopicModel | None = None
) -> Model:
    """A model to train on from: with the lessons' new words and classes, and with these topics."""
    classes = list(class_names(model.card.labels + lessons.labels).values())
    tokenizer, encoder = model.tokenizer, within("encoder", model.weights)
    if model.card.architecture in BUILT_IN:
        built_in = encoder_class(model.card.architecture)
        start = built_in.start(settings, lessons.texts, len(classes), model)
        tokenizer, encoder = start.tokenizer, start.weights
    head = resized_head(within("head", model.weights), len(classes), len(topics or ()))
    card = msgspec.structs.replace(model.card, labels=classes, calibration=Calibration())
    weights = nested("encoder", encoder) | nested("head", head)
    return Model(card, tokenizer, weights, topics, seen=model.seen)


def finished(model: Model, method: str, corpus: Corpus, device: str) -> Model:
    """A trained model, calibrated and named, that knows which posts it learned from."""
    gold = corpus.train + corpus.val + corpus.fresh
    seen = model.seen | Seen.of(corpus.trans, gold.texts)
    if model.topics:
        seen |= model.topics.seen
    calibration, accuracy = _calibrate(model, corpus.val.thinned(MAX_CALIBRATION_POSTS), device)
    ends = sorted([*(model.card.period or ()), *corpus.period, *corpus.trans_period])
    card = msgspec.structs.replace(
        model.card,
        name=f"{method}-{model.checksum()[:6]}",
        method=method,
        calibration=calibration,
        val_accuracy=round(accuracy, 4),
        period=(ends[0], ends[-1]) if ends else None,
    )
    return replace(model, card=card, seen=seen)


def recalibrated(model: Model, calibration: Calibration) -> Model:
    return replace(model, card=msgspec.structs.replace(model.card, calibration=calibration))


def _calibrate(model: Model, val: Labelled, device: str) -> tuple[Calibration, float]:
    predictor, gold = Predictor(model, device), val.classes(model.card.labels)
    logits = predictor.read(val.texts)[1] * model.card.calibration.temperature  # undoes the last
    temperature = best_temperature(logits, gold)[0]
    accuracy = float(np.mean(logits.argmax(axis=1) == gold))
    confidence = softmax(logits / temperature).max(axis=1)
    calibration = msgspec.structs.replace(
        model.card.calibration,
        temperature=temperature,
        threshold=float(np.quantile(confidence, 1 - accuracy)),
        close_call=CLOSE_CALL * predictor.rounding_error(val.texts[:ROUNDING_SAMPLE]),
    )
    return calibration, accuracy
