"""One seed of a study: every run, each giving its predictions for the posts that are scored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import NamedTuple

from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.corpus import Corpus, NewerPost, Post, add_newer_posts, gather, texts_of
from tadcli.learning.finalise import finalise
from tadcli.learning.loop import Stage, fit
from tadcli.learning.members import resize
from tadcli.learning.method_table import METHODS, run_method
from tadcli.learning.methods import newer_post_limit
from tadcli.learning.paper import topic_model
from tadcli.learning.run import Run
from tadcli.learning.supervised import supervised_model
from tadcli.models.model import Model
from tadcli.models.settings import Settings
from tadcli.models.task import Answer
from tadcli.models.topic_model import TopicModel
from tadcli.progress import log, warnings_only
from tadcli.records.columns import post_times
from tadcli.records.keys import post_key, uniform
from tadcli.records.record import Label, Record, label_key, read_label
from tadcli.study.state import State, seed_folder

Answers = list[Answer | None]  # None where the post is not scored


class LabelsAndAnswers(NamedTuple):
    labels: list[Answer]
    answers: list[Answer]


UPPER_BOUND = Stage("Upper bound", epochs=2 / 3)


class Trial:
    def __init__(
        self, records: list[Record], scored: list[Record], settings: Settings, state: State
    ) -> None:
        self.records, self.scored, self.settings, self.state = records, scored, settings, state
        self.last = scored[-1]["slice"]
        self._folder = seed_folder(settings.seed)
        self._checkpoints = Checkpoints(state.folder)
        self._times = post_times(records)
        self._history = gather(records, settings.seed, times=self._times)

    def method(self, name: str) -> Answers:
        """A row of Table 2."""
        baselines = {
            "train": lambda: self._base,
            "lstm": self._lstm,
            "control": lambda: self._adapt("auto", self._history),
            "ceiling": self._upper_bound,
        }
        if name in baselines:
            return self._score(name, baselines[name])
        return self._score(name, lambda: self._adapt(name, self._corpus(name), share_vae=True))

    def amount(self, method: str, share: float) -> Answers:
        """Figure 4: with a random share of the newer posts."""
        if share == 1:
            return self.method(method)

        def is_drawn(post: NewerPost) -> bool:
            return uniform(post_key(post.text), self.settings.seed) < share

        return self._score_part(f"{method}-amount-{share:.2f}", method, is_drawn)

    def correctness(self, right: bool) -> Answers:
        """Figure 5: PL with only its right, or only its wrong, pseudo-labels."""

        def is_chosen(post: NewerPost) -> bool:
            gold = self._future_labels.get(post.text)
            if gold is None:
                return False
            return (label_key(gold) == label_key(post.pseudo_label or ())) == right

        return self._score_part(f"pl-{'right' if right else 'wrong'}-only", "pl", is_chosen)

    def freshness(self, method: str, number: int, name: str) -> Answers:
        """Figure 6: with the newer posts of one slice."""
        return self._score(
            f"{method}-slice-{number}",
            lambda: self._adapt(method, self._corpus(method, [name])),
            last_only=True,
        )

    def static(self) -> LabelsAndAnswers:
        """Labels and predictions of a random split that ignores time, with as much to train on."""

        def make() -> LabelsAndAnswers:
            by_key = {post_key(r["text"]): r for r in self.records if r["label"] is not None}
            mixed = Random(self.settings.seed).sample(list(by_key.values()), len(by_key))
            size = min(len(self._history.train) + len(self._history.val), len(mixed) - 1)
            history = [{"text": post["text"], "label": post["label"]} for post in mixed[-size:]]
            test = mixed[:-size][: sum(post["slice"] == self.last for post in self.scored)]
            model = supervised_model(self._run(gather(history, self.settings.seed)))
            answers = model.predict(post["text"] for post in test)
            return LabelsAndAnswers([post["label"] for post in test], answers)

        return self.state.value(f"{self._folder}/static", LabelsAndAnswers, make)

    def _score(self, name: str, make: Callable[[], Model], *, last_only: bool = False) -> Answers:
        """Only predictions are kept, so no model that saw a future label outlives its run."""

        def predict() -> Answers:
            log.info(f"Seed {self.settings.seed}: {name}")
            model = replace(make(), device=self.settings.device)
            marks = model.seen.marks([post["text"] for post in self.scored])
            texts = [
                post["text"]
                for post, mark in zip(self.scored, marks, strict=True)
                if mark != "label" and (post["slice"] == self.last or not last_only)
            ]
            answers = dict(zip(texts, model.predict(texts), strict=True))
            self._checkpoints.clear()
            return [answers.get(post["text"]) for post in self.scored]

        return self.state.value(f"{self._folder}/{name}", Answers, predict)

    def _score_part(self, name: str, method: str, keep: Callable[[NewerPost], bool]) -> Answers:
        def make() -> Model:
            whole = self._corpus(method)
            return self._adapt(method, replace(whole, newer=list(filter(keep, whole.newer))))

        return self._score(name, make, last_only=True)

    def _adapt(self, method: str, corpus: Corpus, *, share_vae: bool = False) -> Model:
        parent = None if method == "vae" else self._base  # the paper trains VAE from the start
        vae = self._vae if share_vae and METHODS[method].uses_vae else None
        with warnings_only():
            return run_method(method, replace(self._run(corpus), parent=parent, vae=vae))

    def _lstm(self) -> Model:
        chosen = self.settings
        settings = Settings("lstm", vectors=chosen.vectors, seed=chosen.seed, device=chosen.device)
        return supervised_model(replace(self._run(self._history), settings=settings))

    def _upper_bound(self) -> Model:
        """The supervised model after more training, with the gold labels of the newer posts."""
        future = [Post(text, label) for text, label in self._future_labels.items()]
        corpus = replace(self._history, train=self._history.train + future)
        run = replace(self._run(corpus), parent=self._base)
        member = resize(self._base.members[0], self.settings, run.gold.texts, run.task)
        return finalise([fit(member, run.gold, UPPER_BOUND, run)], "ceiling", run)

    def _corpus(self, method: str, slices: Sequence[str] = ()) -> Corpus:
        corpus = add_newer_posts(
            self._history,
            self.records,
            self.settings.seed,
            times=self._times,
            slices=slices,
            limit=newer_post_limit(method, self._history, self.settings),
        )
        if not METHODS[method].self_trains:
            return corpus
        labels = self._pseudo_labels
        newer = [post._replace(pseudo_label=labels[post.text]) for post in corpus.newer]
        return replace(corpus, newer=newer)

    def _run(self, corpus: Corpus) -> Run:
        return Run(
            corpus,
            self.settings,
            checkpoints=self._checkpoints,
            teacher_vectors=self.state.teacher_vectors,
        )

    @cached_property
    def _newer(self) -> list[Record]:
        return [record for record in self.records if record["split"] == "trans"]

    @cached_property
    def _future_labels(self) -> dict[str, Label]:
        texts = set(texts_of(self._corpus("vae").newer))
        labelled = [record for record in self._newer if record["label"] is not None]
        return {record["text"]: record["label"] for record in labelled if record["text"] in texts}

    @cached_property
    def _base(self) -> Model:
        run = self._run(self._history)
        base = self.state.model(f"{self._folder}/base", Model, lambda: supervised_model(run))
        return replace(base, device=self.settings.device)

    @cached_property
    def _vae(self) -> TopicModel:
        run = self._run(self._corpus("vae"))
        return self.state.model(f"{self._folder}/topics", TopicModel, lambda: topic_model(run))

    @cached_property
    def _pseudo_labels(self) -> dict[str, Label | None]:
        """The supervised model's label for each newer post."""
        texts = [record["text"] for record in self._newer]
        name = f"{self._folder}/pseudo-labels"
        labels = self.state.value(name, list[Answer], lambda: self._base.predict(texts))
        return dict(zip(texts, map(read_label, labels), strict=True))
