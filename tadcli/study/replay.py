"""One seed of a backtest: each policy goes through the periods, with the commands' own code."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from tadcli.analysis.suggest import suggest
from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.methods import adapt, train
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.models.settings import Settings
from tadcli.models.task import Answer
from tadcli.progress import log, warnings_only
from tadcli.records.record import Record, classes_in
from tadcli.records.splits import Window
from tadcli.study.state import State, seed_folder

HISTORY = range(1)


@dataclass(frozen=True)
class Step:
    """A later period. No post of one half is a copy of an earlier post or one of the other half."""

    number: int  # among all periods, of which the history is 0
    name: str
    pool: list[Record]  # the half that a policy may label
    scored: list[Record]  # the half that every policy is scored on


@dataclass(frozen=True)
class Policy:
    kind: str  # "never", "unlabelled", "labels", "random" or "retrain"
    budget: int = 0  # labels a period

    @property
    def name(self) -> str:
        names = {"labels": f"{self.budget} labels", "random": f"{self.budget} random labels"}
        return names.get(self.kind, self.kind)


class Replay:
    def __init__(
        self, periods: list[list[Record]], steps: Sequence[Step], settings: Settings, state: State
    ) -> None:
        self.periods, self.steps, self.settings, self.state = periods, steps, settings, state
        self._folder = seed_folder(settings.seed)
        self._checkpoints = Checkpoints(state.folder)

    def predictions(self, policy: Policy, step: Step) -> list[Answer]:
        """The policy's answers for the scored half. Take a policy's steps in their order."""

        def predict() -> list[Answer]:
            log.info(f"Seed {self.settings.seed}, {step.name}: {policy.name}")
            answers = self._model(policy, step).predict(post["text"] for post in step.scored)
            self._checkpoints.clear()
            return answers

        answers = self.state.value(self._name(policy, step, "predictions"), list[Answer], predict)
        self._remove_spent_model(policy, step)
        return answers

    def _model(self, policy: Policy, step: Step) -> Model:
        """The model that the policy has in this period. Only the first says how it was made."""
        if policy.kind == "never":
            return self._base
        with warnings_only():
            if policy.kind == "retrain":
                return self._base if step.number == 1 else self._train(range(step.number))
            return self._kept(self._name(policy, step, "model"), lambda: self._adapt(policy, step))

    def _train(self, history: range) -> Model:
        return train(Window(history).known_posts(self.periods), self.settings, self._checkpoints)

    def _adapt(self, policy: Policy, step: Step) -> Model:
        earlier = [other for other in self.steps if other.number < step.number]
        parent = self._model(policy, earlier[-1]) if earlier else self._base
        rows = None
        if policy.budget:
            rows = [row for past in (*earlier, step) for row in self._sheet(policy, past, parent)]
        classes = {name for row in rows or () for name in classes_in(row["label"])}
        window = Window(HISTORY, unlabelled=range(step.number, step.number + 1))
        return adapt(
            window.known_posts(self.periods),
            settings=self.settings,
            model=parent,
            labels=rows,
            new_classes=classes,  # gold labels hold no slips
            checkpoints=self._checkpoints,
            teacher_vectors=self.state.teacher_vectors,
        )

    def _sheet(self, policy: Policy, step: Step, live: Model) -> list[Record]:
        """The period's sheet, filled in. It is drawn once, when `live` is that period's parent."""

        def draw() -> list[int]:
            places = range(len(step.pool))
            if policy.kind == "random":
                random = Random(f"{self.settings.seed} {step.number}")
                return random.sample(places, min(policy.budget, len(places)))
            posts = [{"id": place, "text": step.pool[place]["text"]} for place in places]
            predictor = Predictor(live, self.settings.device)
            sheet = suggest(posts, predictor, policy.budget, self.settings.seed)
            return [row["id"] for row in sheet]

        places = self.state.value(self._name(policy, step, "sheet"), list[int], draw)
        return [step.pool[place] | {"sheet": step.name} for place in places]

    def _remove_spent_model(self, policy: Policy, step: Step) -> None:
        """Only a policy's latest model is needed to go on, and each takes as much disk as any."""
        for earlier in self.steps:
            if earlier.number < step.number and not self.state.read_only:
                folder = self.state.folder / self._name(policy, earlier, "model")
                shutil.rmtree(folder, ignore_errors=True)

    def _name(self, policy: Policy, step: Step, what: str) -> str:
        return f"{self._folder}/{policy.name.replace(' ', '-')}/{step.number}-{what}"

    def _kept(self, name: str, make: Callable[[], Model]) -> Model:
        return replace(self.state.model(name, Model, make), device=self.settings.device)

    @cached_property
    def _base(self) -> Model:
        return self._kept(f"{self._folder}/base", lambda: self._train(HISTORY))
