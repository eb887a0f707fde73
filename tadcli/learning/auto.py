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
from tadcli.learning.stages import finished, new_model, recalibrated
from tadcli.learning.workshop import Workshop
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings
from tadcli.records.record import class_names

STUDENT = Stage("Adapting", epochs=1 / 3, rate=0.5, noise=0.25, pull_back=0.5)
WORDS = Stage("Learning words")
PARTNER_WEIGHT = 0.6
EQUAL_WIDTH = 384
LEAN = 0.25  # pseudo-labels overstate a shift, and going the whole way costs macro-F1
SPELLS = 4  # the linear teacher learns from each before it labels the next
MAX_REFERENCE, STEADYING = 2000, 50  # both in posts
MIN_WINDOW = 200  # posts; fewer say too little about class shares


def auto(shop: Workshop) -> Model:
    pseudo = shop.pseudo_labelled(lambda texts: _teach(shop, texts))
    if shop.base.card.architecture == "linear":  # it needs no linear partner
        student = _taught(shop, shop.base, pseudo, shop.settings, WORDS)
    else:
        student = _taught(shop, shop.base, pseudo, shop.settings, STUDENT)
        weight = PARTNER_WEIGHT * _say(shop.base) * student.card.calibration.temperature
        calibration = msgspec.structs.replace(student.card.calibration, partner_weight=weight)
        student = recalibrated(replace(student, partner=_linear(shop, pseudo)), calibration)
    return shop.self_taught(leaning(student, shop.gold, pseudo), "auto")


def _taught(
    shop: Workshop, start: Model, pseudo: Labelled, settings: Settings, stage: Stage
) -> Model:
    model = shop.continued(start, pseudo, settings, stage)
    return finished(model, "auto", shop.corpus, settings.device)


def _say(model: Model) -> float:
    """The linear model's weight beside this encoder's. An equal vote drags a large one down."""
    width = model.weights["head.text"].shape[1] if "head.text" in model.weights else 1
    return min(1, EQUAL_WIDTH / width) ** 2


def _classes(shop: Workshop) -> list[str]:
    return list(class_names(shop.base.card.labels + shop.gold.labels).values())


def _linear(shop: Workshop, pseudo: Labelled) -> Model:
    words = Settings("linear", seed=shop.settings.seed, device="cpu")
    return _taught(shop, new_model(words, shop.gold.texts, _classes(shop)), pseudo, words, WORDS)


def _teach(shop: Workshop, texts: list[str]) -> list[str]:
    """Pseudo-labels for posts in the order of time.

    A new word is learned while it still comes with old ones, and then helps to label later posts.
    """
    classes, say = _classes(shop), _say(shop.base)

    def belief(second: Predictor, posts: list[str]) -> np.ndarray:
        both, first = say * second.probabilities(posts), shop.base_opinion(posts)
        both[:, : first.shape[1]] += first
        return both / (1 + say)

    # The teachers' own view of history is the yardstick, so that their bias cancels out.
    # The known class shares steady it.
    second, old = Predictor(_linear(shop, Labelled())), shop.corpus.val.texts[:MAX_REFERENCE]
    known = np.bincount(shop.gold.classes(classes), minlength=len(classes)) / len(shop.gold)
    then = (belief(second, old).sum(axis=0) + STEADYING * known) / (len(old) + STEADYING)

    size = max(MIN_WINDOW, -(-len(texts) // SPELLS))
    beliefs = belief(second, texts[:size])
    for done in range(size, len(texts), size):
        so_far = Labelled(texts[:done], [classes[best] for best in beliefs.argmax(axis=1)])
        second = Predictor(_linear(shop, so_far))
        beliefs = np.vstack([beliefs, belief(second, texts[done : done + size])])
    return [classes[best] for best in shifted(beliefs, then).argmax(axis=1)]


def shifted(belief: np.ndarray, then: np.ndarray) -> np.ndarray:
    """Reweigh each post's classes by how common they seem around its time, against `then`.

    This is one step of the EM of Saerens et al. (2002). More steps run away, because the language
    shifts along with the classes.
    """
    if len(belief) < MIN_WINDOW:
        return belief
    now = uniform_filter1d(belief, max(MIN_WINDOW, len(belief) // 10), axis=0)
    return belief * now / (then + 1e-9)


def leaning(model: Model, gold: Labelled, pseudo: Labelled) -> Model:
    """The model with its biases moved some way from the lessons' class shares to the latest."""
    classes = len(model.card.labels)
    lessons = (gold + pseudo).classes(model.card.labels)
    latest = lessons[len(gold) + len(pseudo) // 2 :]
    overall = (np.bincount(lessons, minlength=classes) + 1) / (len(lessons) + classes)
    now = (np.bincount(latest, minlength=classes) + STEADYING * overall) / (len(latest) + STEADYING)
    step = LEAN * model.card.calibration.temperature * np.log(now / overall)
    bias = model.weights["head.bias"] + step.astype(np.float32)
    return replace(model, weights=model.weights | {"head.bias": bias})
