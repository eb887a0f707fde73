"""The one training loop, behind every method and every encoder."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import torch

from tadcli.errors import TadError
from tadcli.learning import parallel
from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.corpus import Labelled
from tadcli.learning.optimiser import AdamW
from tadcli.learning.topics import described
from tadcli.models.calibration import best_temperature
from tadcli.models.classifier import Classifier, Inputs
from tadcli.models.device import choose_device, mixed_precision
from tadcli.models.encoders.base import Hyperparameters, weights_of
from tadcli.models.model import Model
from tadcli.models.settings import Settings
from tadcli.progress import log, track
from tadcli.text.tokens import Tokens

PATIENCE = 5  # epochs without a better validation loss
MIN_STEPS = 80  # a small history gets more epochs, up to MAX_EPOCHS
MAX_EPOCHS = 40
WARM_UP = 0.1
JOINT_VAE_RATE = 1e-3


@dataclass(frozen=True)
class Stage:
    """What sets one spell of training apart from plain fine-tuning."""

    name: str = "Training"
    epochs: float = 1  # these two are shares of the encoder's usual ones
    rate: float = 1
    joint: bool = False  # the VAE learns too
    noise: float = 0  # the share of tokens dropped
    pull_back: float = 0  # the share of the way back to the starting weights, at the end


def fit(
    model: Model,
    train: Labelled,
    val: Labelled,
    settings: Settings,
    stage: Stage,
    checkpoints: Checkpoints | None = None,
) -> Model:
    """The model after the epoch that did best on validation."""
    device = choose_device(settings.device)
    parallel.connect(device)
    with _advice_on_memory():
        classifier = Classifier(model, joint=stage.joint).to(device)
        recipe = _recipe(classifier.encoder.prepare(settings.layers), settings, stage, len(train))
        optimisers = _optimisers(classifier, recipe)
        learning = [p for optimiser in optimisers for p in optimiser.parameters]
        inputs, classes = Inputs.of(model, train.texts), train.classes(model.card.labels)
        val_inputs, val_classes = Inputs.of(model, val.texts), val.classes(model.card.labels)

        best = [p.detach().clone() for p in learning]
        first = [p.clone() for p in best] if stage.pull_back else best
        losses = torch.full((recipe.epochs,), math.nan)  # on validation, after each epoch
        state = [losses, *best, *(t for optimiser in optimisers for t in optimiser.tensors())]
        run = (
            msgspec.json.encode([model.checksum(), train, val, settings, stage])
            if checkpoints
            else b""
        )
        if saved := parallel.agreed(checkpoints and checkpoints.load(run)):
            _copy(saved, state)
            log.info(f"{stage.name} resumes after epoch {losses.isfinite().sum()}.")
        done = int(losses.isfinite().sum())

        if recipe.epochs - done > parallel.processes():
            inputs = _with_frozen_states(classifier, inputs, device)
            val_inputs = _with_frozen_states(classifier, val_inputs, device)
        per_epoch = math.ceil(len(train) / recipe.batch_size)
        steps = recipe.epochs * per_epoch
        with track(stage.name, steps - done * per_epoch) as advance:
            for epoch in range(done, recipe.epochs):
                if epoch and epoch - 1 - losses[:epoch].argmin() >= PATIENCE:
                    break
                random = np.random.default_rng([settings.seed, epoch])
                torch.manual_seed(int(random.integers(2**31)) + parallel.rank())
                classifier.train()
                batches = _batches(inputs.tokens.lengths, recipe.batch_size, random)
                for step, posts in enumerate(batches, epoch * per_epoch):
                    mine = posts[parallel.rank() :: parallel.processes()]
                    share = len(mine) / len(posts)
                    mine = mine if share else posts[:1]  # every process must take every step
                    batch = inputs.take(mine)
                    if stage.noise:
                        batch = replace(batch, tokens=_dropped(batch.tokens, stage.noise, random))
                    (share * classifier.loss(batch, classes[mine])).backward()
                    parallel.sum_gradients(learning)
                    if not torch.nn.utils.clip_grad_norm_(learning, 1.0).isfinite():
                        raise _diverged()
                    for optimiser in optimisers:
                        optimiser.step(_schedule(step, steps))
                    advance(1)

                # The first of several epochs ends near the peak rate, with the classes' biases
                # still swinging. A small validation set can miss that, so it is no candidate.
                losses[epoch] = (
                    torch.finfo().max
                    if epoch == 0 and recipe.epochs > 2
                    else parallel.agreed(_validate(classifier, val_inputs, val_classes))
                )
                if losses[epoch] <= losses[: epoch + 1].min():
                    _copy(learning, best)
                if checkpoints and parallel.rank() == 0:
                    checkpoints.save(run, state)
    _copy([b.lerp(f, stage.pull_back) for b, f in zip(best, first, strict=True)], learning)

    topics = model.topics
    if topics and classifier.vae and stage.joint:
        topics = described(replace(topics, weights=weights_of(classifier.vae)), inputs.bags)
    used = {
        "epochs": recipe.epochs,
        "best_epoch": int(losses.nan_to_num(math.inf).argmin()) + 1,
        "batch_size": recipe.batch_size,
        "learning_rate": recipe.learning_rate,
        "layers": settings.layers,
        "seed": settings.seed,
    }
    card = msgspec.structs.replace(model.card, settings=used)
    return replace(model, card=card, weights=classifier.weights(), topics=topics)


def _recipe(
    usual: Hyperparameters, settings: Settings, stage: Stage, posts: int
) -> Hyperparameters:
    size = settings.batch_size or usual.batch_size
    enough = min(MAX_EPOCHS, math.ceil(MIN_STEPS / math.ceil(posts / size)))
    return replace(
        usual,
        epochs=settings.epochs or math.ceil(stage.epochs * max(usual.epochs, enough)),
        batch_size=size,
        learning_rate=stage.rate * (settings.learning_rate or usual.learning_rate),
        head_rate=stage.rate * usual.head_rate,
    )


def _optimisers(classifier: Classifier, recipe: Hyperparameters) -> list[AdamW]:
    encoder, head, vae = classifier.encoder, classifier.head, classifier.vae
    return [
        AdamW(encoder.parameters(), recipe.learning_rate, recipe.adam_epsilon, recipe.weight_decay),
        AdamW(head.parameters(), recipe.head_rate, weight_decay=recipe.weight_decay),
        AdamW(vae.parameters() if vae else [], JOINT_VAE_RATE),
    ]


def _schedule(step: int, steps: int) -> float:
    """Up from zero, then down again, both in a straight line."""
    return min(1, (step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps))


def _batches(lengths: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
    """Shuffled batches, each of posts that are roughly alike in length."""
    pools = np.split(random.permutation(len(lengths)), range(4 * size, len(lengths), 4 * size))
    order = np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools])
    batches = np.split(order, range(size, len(order), size))
    return [batches[i] for i in random.permutation(len(batches))]


def _dropped(tokens: Tokens, share: float, random: np.random.Generator) -> Tokens:
    """The first and last token stay, since to a pretrained encoder they mark the post's ends."""
    places = tokens.positions
    ends = (places == 0) | (places == tokens.lengths[tokens.owners] - 1)
    # A generator of its own, so that processes with unlike batches stay in step.
    return tokens.keep(ends | (random.spawn(1)[0].random(len(places)) >= share))


def _with_frozen_states(classifier: Classifier, inputs: Inputs, device: torch.device) -> Inputs:
    with mixed_precision(device):
        states = classifier.encoder.frozen_states(inputs.tokens)
    return inputs if states is None else Inputs(inputs.tokens.numbered(), inputs.bags, states)


@torch.no_grad()
def _validate(classifier: Classifier, inputs: Inputs, classes: np.ndarray) -> float:
    """The loss once calibrated. It ranks epochs as accuracy does, with far less noise."""
    classifier.eval()
    batches = inputs.tokens.by_length(32)
    logits = torch.cat([classifier(inputs.take(posts))[0] for posts in batches]).cpu().numpy()
    if not np.isfinite(logits).all():
        raise _diverged()
    return best_temperature(logits, classes[np.concatenate(batches)])[1]


@torch.no_grad()
def _copy(sources: list[torch.Tensor], targets: list[torch.Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


def _diverged() -> TadError:
    return TadError("The loss turned to NaN, so nothing was saved. Lower --learning-rate.")


@contextmanager
def _advice_on_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "memory" not in str(error).lower():
            raise
        raise TadError(
            "Training ran out of memory, so nothing was saved. "
            "Lower --batch-size, --max-tokens or --layers, or choose a smaller --encoder."
        ) from None
