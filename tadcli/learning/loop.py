"""The one training loop, behind every method and every encoder."""

import math
import time
import zlib
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import torch

from tadcli.errors import TadError
from tadcli.learning import parallel
from tadcli.learning.batches import drop_tokens, shuffled_batches
from tadcli.learning.examples import Examples
from tadcli.learning.members import start_new_classes
from tadcli.learning.optimiser import AdamW
from tadcli.learning.recipe import recipe_checksum
from tadcli.learning.run import Run
from tadcli.learning.vae_training import name_topics
from tadcli.models.calibration import fit_calibration
from tadcli.models.classifier import Classifier, Inputs
from tadcli.models.device import advice_on_memory, choose_device, mixed_precision
from tadcli.models.encoders.base import Hyperparameters, weights_of
from tadcli.models.member import Member, StageCard
from tadcli.models.settings import Settings
from tadcli.progress import Advance, log, track

PATIENCE = 5  # epochs without a better validation loss
MIN_STEPS = 80  # a small history gets more epochs, up to MAX_EPOCHS
MAX_EPOCHS = 40
WARM_UP = 0.1  # the share of the steps in which the learning rate rises
JOINT_VAE_RATE = 1e-3
REPORT_SECONDS = 5  # the least time between two validation scores on standard error
_MEMORY_ADVICE = (
    "Training ran out of memory, so nothing was saved. "
    "Lower `batch_size=`, `max_tokens=` or `layers=`, or choose a smaller `encoder=`."
)


@dataclass(frozen=True)
class Stage:
    """What sets a stage of training apart from plain fine-tuning."""

    name: str = "Training"
    epochs: float = 1  # these two multiply those of plain fine-tuning
    learning_rate: float = 1
    joint: bool = False  # the VAE learns too
    token_dropout: float = 0
    interpolation: float = 0  # the share of the starting weights in the result


def fit(member: Member, examples: Examples, stage: Stage, run: Run) -> Member:
    """The member after the epoch that did best on validation, or without any, after the last."""
    member = start_new_classes(member, run.task.initial_biases(examples.shares(run.task)))
    with advice_on_memory(_MEMORY_ADVICE):
        trainer = _Trainer(member, examples, stage, run)
        first_epoch = trainer.resume()
        epochs = range(first_epoch, trainer.hyperparameters.epochs)
        with track(stage.name, len(epochs) * trainer.steps_per_epoch) as advance:
            for epoch in epochs:
                if epoch - trainer.best_epoch > PATIENCE:
                    break
                trainer.train_epoch(epoch, advance)
                trainer.validate(epoch)
                trainer.save_checkpoint()
        return trainer.best_member()


class _Trainer:
    def __init__(self, member: Member, examples: Examples, stage: Stage, run: Run) -> None:
        self.member, self.examples, self.stage, self.run = member, examples, stage, run
        self.device = choose_device(run.settings.device)
        parallel.connect(self.device)
        self.classifier = Classifier(member, run.task, joint=stage.joint).to(self.device)
        usual = self.classifier.encoder.prepare(run.settings.layers)
        self.hyperparameters = _choose_hyperparameters(usual, run.settings, stage, len(examples))
        self.forward = parallel.average_gradients(self.classifier)
        self.steps_per_epoch = math.ceil(len(examples) / self.hyperparameters.batch_size)
        self.optimisers = _make_optimisers(self.classifier, self.hyperparameters)
        self.parameters = [p for optimiser in self.optimisers for p in optimiser.parameters]
        self.best = [p.detach().clone() for p in self.parameters]
        self.initial = [p.clone() for p in self.best] if stage.interpolation else self.best
        self.losses = torch.full((self.hyperparameters.epochs,), math.nan)  # after each epoch
        self.inputs = self._prepare_inputs(examples.texts)
        self.val_inputs = self._prepare_inputs(run.val.texts)
        self.checksum = self._checksum() if run.checkpoints else 0
        self.last_report = time.monotonic()

    @property
    def best_epoch(self) -> int:
        """The last of the epochs with the lowest loss so far, counted from 0."""
        losses = self.losses[self.losses.isfinite()].tolist()
        return max((epoch for epoch, loss in enumerate(losses) if loss == min(losses)), default=0)

    def resume(self) -> int:
        """Load this stage's checkpoint, if there is one. Returns the number of epochs done."""
        saved = self.run.checkpoints.load(self.checksum) if self.run.checkpoints else None
        saved = parallel.agreed(saved)
        if not saved:
            return 0
        _copy(saved, self._state())
        done = int(self.losses.isfinite().sum())
        log.info(f"{self.stage.name} resumes after epoch {done}.")
        return done

    def train_epoch(self, epoch: int, advance: Advance) -> None:
        random = np.random.default_rng([self.run.settings.seed, epoch])
        torch.manual_seed(int(random.integers(2**31)) + parallel.rank())
        self.classifier.train()
        steps = self.hyperparameters.epochs * self.steps_per_epoch
        weights = self.examples.weights / self.examples.weights.mean()
        lengths = self.inputs.tokens.lengths
        batches = shuffled_batches(lengths, self.hyperparameters.batch_size, random)
        for step, batch in enumerate(batches, epoch * self.steps_per_epoch):
            posts = batch[parallel.rank() :: parallel.processes()]
            share = parallel.processes() * len(posts) / len(batch)  # 1 if all have as many
            if not share:  # every process must take every step
                posts = batch[:1]
            inputs = self.inputs.take(posts)
            if self.stage.token_dropout:
                tokens = drop_tokens(inputs.tokens, self.stage.token_dropout, random)
                inputs = replace(inputs, tokens=tokens)
            loss = self.classifier.loss(
                self.forward(inputs), self.examples.targets[posts], weights[posts]
            )
            (share * loss).backward()
            if not torch.nn.utils.clip_grad_norm_(self.parameters, 1.0).isfinite():
                raise _diverged()
            for optimiser in self.optimisers:
                optimiser.step(_schedule(step, steps))
            advance(1)

    def validate(self, epoch: int) -> None:
        """Record the epoch's loss, and keep its weights if they are the best so far."""
        # The first of several epochs ends near the peak rate, with the classes' biases still
        # swinging. A small validation set can miss that, so it is no candidate.
        if not self.run.val or self.hyperparameters.epochs == 1:  # there is nothing to choose
            self.losses[epoch] = 0
        elif epoch == 0 and self.hyperparameters.epochs > 2:
            self.losses[epoch] = torch.finfo().max
        else:
            self.losses[epoch] = parallel.agreed(self._validation_loss(epoch))
        if self.best_epoch == epoch:
            _copy(self.parameters, self.best)

    def save_checkpoint(self) -> None:
        if self.run.checkpoints and parallel.rank() == 0:
            self.run.checkpoints.save(self.checksum, self._state())

    def best_member(self) -> Member:
        pairs = zip(self.best, self.initial, strict=True)
        _copy(
            [best.lerp(first, self.stage.interpolation) for best, first in pairs], self.parameters
        )
        topics = self.member.topics
        if topics and self.classifier.vae and self.stage.joint:
            trained = replace(topics, weights=weights_of(self.classifier.vae))
            topics = name_topics(trained, self.inputs.bags)
        stage = StageCard(
            name=self.stage.name,
            epochs=self.hyperparameters.epochs,
            best_epoch=self.best_epoch + 1,
            batch_size=self.hyperparameters.batch_size,
            learning_rate=self.hyperparameters.learning_rate,
            layers=self.run.settings.layers,
            seed=self.run.settings.seed,
        )
        card = msgspec.structs.replace(self.member.card, stages=[*self.member.card.stages, stage])
        return replace(self.member, card=card, weights=self.classifier.weights(), topics=topics)

    @torch.no_grad()
    def _validation_loss(self, epoch: int) -> float:
        """The loss after calibration. It ranks epochs as accuracy does, with less noise."""
        self.classifier.eval()
        batches = self.val_inputs.tokens.by_length(32)
        outputs = [self.classifier(self.val_inputs.take(posts))[0] for posts in batches]
        logits = torch.cat(outputs).cpu().numpy()
        if not np.isfinite(logits).all():
            raise _diverged()
        task, targets = self.run.task, self.run.val.targets[np.concatenate(batches)]
        if time.monotonic() - self.last_report > REPORT_SECONDS:
            self.last_report = time.monotonic()
            accuracy, macro_f1, micro_f1 = task.scores(targets, task.decide(logits))
            main = f"accuracy {accuracy:.1%}" if micro_f1 is None else f"micro-F1 {micro_f1:.1%}"
            log.info(
                f"{self.stage.name}, epoch {epoch + 1} of {self.hyperparameters.epochs}: "
                f"validation {main}, macro-F1 {macro_f1:.1%}."
            )
        return fit_calibration(task, logits, targets)[1]

    def _prepare_inputs(self, texts: list[str]) -> Inputs:
        """Where it pays, the frozen layers run once here instead of once an epoch."""
        inputs = Inputs.of(self.member, texts)
        several_passes = self.hyperparameters.epochs > parallel.processes()
        if self.stage.token_dropout or not several_passes:  # tokens are dropped before any layer
            return inputs
        with mixed_precision(self.device):
            states = self.classifier.encoder.frozen_states(inputs.tokens)
        return inputs if states is None else Inputs(inputs.tokens.numbered(), inputs.bags, states)

    def _state(self) -> list[torch.Tensor]:
        """Everything that an epoch changes."""
        in_optimisers = [t for optimiser in self.optimisers for t in optimiser.tensors()]
        return [self.losses, *self.best, *in_optimisers]

    def _checksum(self) -> int:
        described = [recipe_checksum(), self.run.settings, self.stage]
        total = self.member.checksum(zlib.crc32(msgspec.json.encode(described)))
        for examples in (self.examples, self.run.val):
            for part in (
                ascii(examples.texts).encode(),
                examples.targets.data,
                examples.weights.data,
            ):
                total = zlib.crc32(part, total)
        return total


def _choose_hyperparameters(
    usual: Hyperparameters, settings: Settings, stage: Stage, posts: int
) -> Hyperparameters:
    """The settings are those of plain fine-tuning, and each stage takes its share of them."""
    batch_size = settings.batch_size or usual.batch_size
    steps_per_epoch = math.ceil(posts / batch_size)
    enough_epochs = min(MAX_EPOCHS, math.ceil(MIN_STEPS / steps_per_epoch))
    epochs = settings.epochs or max(usual.epochs, enough_epochs)
    return replace(
        usual,
        epochs=math.ceil(stage.epochs * epochs),
        batch_size=batch_size,
        learning_rate=stage.learning_rate * (settings.learning_rate or usual.learning_rate),
        head_rate=stage.learning_rate * usual.head_rate,
    )


def _make_optimisers(classifier: Classifier, chosen: Hyperparameters) -> list[AdamW]:
    encoder, head, vae = classifier.encoder, classifier.head, classifier.vae
    return [
        AdamW(encoder.parameters(), chosen.learning_rate, chosen.adam_epsilon, chosen.weight_decay),
        AdamW(head.parameters(), chosen.head_rate, weight_decay=chosen.weight_decay),
        AdamW(vae.parameters() if vae else [], JOINT_VAE_RATE),
    ]


def _schedule(step: int, steps: int) -> float:
    """A linear warm-up from zero, then a linear decay."""
    rising = (step + 1) / (WARM_UP * steps)
    falling = (steps - step) / ((1 - WARM_UP) * steps)
    return min(1, rising, falling)


@torch.no_grad()
def _copy(sources: list[torch.Tensor], targets: list[torch.Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


def _diverged() -> TadError:
    return TadError("The loss turned to NaN, so nothing was saved. Lower `learning_rate=`.")
