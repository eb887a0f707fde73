"""The default method: a noised student of two teachers, corrected for shifting class shares.

A model that teaches itself learns little, since it repeats its own mistakes. Here the encoder is
joined by a linear model on the words, whose mistakes are different ones.
"""

from dataclasses import replace

import msgspec
import numpy as np
from scipy.ndimage import uniform_filter1d

from tadcli.learning.corpus import Labelled
from tadcli.learning.loop import Stage
from tadcli.learning.stages import finished, new_model
from tadcli.learning.workshop import Workshop
from tadcli.models.calibration import Calibration
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings
from tadcli.records.record import class_names

STUDENT = Stage("Adapting", epochs=1 / 3, rate=0.5, noise=0.25, pull_back=0.5)
PARTNER_WEIGHT = 0.6
MAX_REFERENCE, STEADYING = 2000, 50  # both in posts
MIN_WINDOW = 200  # posts; fewer say too little about class shares


def auto(shop: Workshop) -> Model:
    settings = shop.settings
    words = Settings("linear", max_tokens=settings.max_tokens, seed=settings.seed, device="cpu")
    pseudo = shop.pseudo_labelled(lambda texts: _teach(shop, words, texts))
    if shop.base.card.architecture == "linear":  # it needs no linear partner
        return _linear_student(shop, shop.base, pseudo, settings)
    student = shop.continued(shop.base, pseudo, settings, STUDENT)
    student = finished(student, "auto", shop.corpus, settings.device)
    blank = new_model(words, shop.gold.texts, student.card.labels)
    partner = _linear_student(shop, blank, pseudo, words)
    weight = PARTNER_WEIGHT * student.card.calibration.temperature
    card = msgspec.structs.replace(student.card, calibration=Calibration(partner_weight=weight))
    return finished(
        replace(student, card=card, partner=partner), "auto", shop.corpus, settings.device
    )


def _linear_student(shop: Workshop, start: Model, pseudo: Labelled, settings: Settings) -> Model:
    student = shop.continued(start, pseudo, settings, Stage("Learning the new words"))
    return finished(student, "auto", shop.corpus, settings.device)


def _teach(shop: Workshop, words: Settings, texts: list[str]) -> list[str]:
    """Pseudo-labels for posts in the order of time."""
    second = shop.supervised(words)
    classes = list(class_names(second.card.labels + shop.base.card.labels).values())
    old = shop.corpus.val.texts[:MAX_REFERENCE]
    belief = np.zeros((len(old) + len(texts), len(classes)))
    for model, opinion in (
        (shop.base, shop.base_opinion(old + texts)),
        (second, Predictor(second).probabilities(old + texts)),
    ):
        belief[:, Labelled([], model.card.labels).classes(classes)] += opinion / 2
    # The teachers' own view of history is the yardstick, so that their bias cancels out.
    # The known class shares steady it.
    known = np.bincount(shop.gold.classes(classes), minlength=len(classes)) / len(shop.gold)
    then = (belief[: len(old)].sum(axis=0) + STEADYING * known) / (len(old) + STEADYING)
    return [classes[best] for best in shifted(belief[len(old) :], then).argmax(axis=1)]


def shifted(belief: np.ndarray, then: np.ndarray) -> np.ndarray:
    """Reweigh each post's classes by how common they seem around its time, against `then`.

    This is one step of the EM of Saerens et al. (2002). More steps run away, because the language
    shifts along with the classes.
    """
    if len(belief) < MIN_WINDOW:
        return belief
    now = uniform_filter1d(belief, max(MIN_WINDOW, len(belief) // 10), axis=0)
    return belief * now / (then + 1e-9)
