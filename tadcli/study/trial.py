"""One seed of a study: every run, each giving its predictions for the posts that are scored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

import numpy as np

from tadcli.learning.checkpoints import Checkpoints
from tadcli.learning.corpus import Corpus, Labelled, gather, newer_posts, with_trans
from tadcli.learning.loop import Stage
from tadcli.learning.methods import run_method, trans_limit
from tadcli.learning.stages import finished
from tadcli.learning.workshop import Workshop
from tadcli.models.model import Model
from tadcli.models.settings import Settings
from tadcli.models.topic_model import TopicModel
from tadcli.progress import log
from tadcli.records.keys import post_key, uniform
from tadcli.records.record import Record, class_key, label_of
from tadcli.records.splits import split_of
from tadcli.study.state import State

Guesses = list[str | None]  # None where the post is not scored


class Trial:
    def __init__(
        self, records: list[Record], scored: list[Record], settings: Settings, state: State
    ) -> None:
        self.records, self.scored, self.settings, self.state = records, scored, settings, state
        self.last = scored[-1]["slice"]
        self._folder = f"seed-{settings.seed}"
        self._checkpoints = Checkpoints(state.folder)
        self._history = gather(records, settings.seed)

    def method(self, name: str) -> Guesses:
        """A row of Table 2."""
        if name == "train":
            return self._run(name, lambda: self._base)
        if name == "lstm":
            lstm = Settings("lstm", vectors=self.settings.vectors, seed=self.settings.seed)
            return self._run(name, lambda: self._shop(self._history, lstm).base)
        if name == "ceiling":
            return self._run(name, self._ceiling, ("t0", self.last))
        return self._run(name, lambda: self._adapted(name, self._corpus(name)))

    def amount(self, method: str, share: float) -> Guesses:
        """Figure 4: with a random share of the trans posts."""
        if share == 1:
            return self.method(method)
        whole = self._corpus(method)
        part = [text for text in whole.trans if uniform(post_key(text), self.settings.seed) < share]
        return self._variant(f"amount-{share:.2f}", method, replace(whole, trans=part))

    def correctness(self, right: bool) -> Guesses:
        """Figure 5: PL with only its right, or only its wrong, pseudo-labels."""

        def make() -> Model:
            whole, gold = self._corpus("pl"), self._future_labels
            guessed = self._adapting(whole).pseudo_labelled()
            pairs = zip(guessed.texts, map(class_key, guessed.labels), strict=True)
            part = [t for t, key in pairs if t in gold and (class_key(gold[t]) == key) == right]
            return self._adapted("pl", replace(whole, trans=part))

        return self._run(f"pl-{'right' if right else 'wrong'}-only", make, (self.last,))

    def freshness(self, method: str, number: int, name: str) -> Guesses:
        """Figure 6: with the trans posts of one slice."""
        return self._variant(f"slice-{number}", method, self._corpus(method, [name]))

    def static(self) -> tuple[list[str], list[str]]:
        """Labels and predictions of a random split that ignores time, with as much to train on."""

        def make() -> tuple[list[str], list[str]]:
            posts = {r["text"]: label for r in self.records if (label := label_of(r))}
            mixed = Random(self.settings.seed).sample(list(posts.items()), len(posts))
            size = min(len(self._history.train) + len(self._history.val), len(mixed) - 1)
            corpus = gather({"text": text, "label": label} for text, label in mixed[-size:])
            test = Labelled.of(mixed[:-size][: sum(r["slice"] == self.last for r in self.scored)])
            return test.labels, self._predict(self._shop(corpus).base, test.texts)

        return self.state.value(f"{self._folder}/static", tuple[list[str], list[str]], make)

    def _run(self, name: str, make: Callable[[], Model], slices: Sequence[str] = ()) -> Guesses:
        """Only predictions are kept, so no model that saw a future label outlives its run."""

        def predict() -> Guesses:
            log.info(f"Seed {self.settings.seed}: {name}")
            model = make()
            marks = model.seen.marks([record["text"] for record in self.scored])
            wanted = [
                record["text"]
                if mark != "label" and (not slices or record["slice"] in slices)
                else None
                for record, mark in zip(self.scored, marks, strict=True)
            ]
            texts = [text for text in wanted if text is not None]
            guesses = iter(self._predict(model, texts, is_base=name == "train"))
            return [None if text is None else next(guesses) for text in wanted]

        guesses = self.state.value(f"{self._folder}/{name}", Guesses, predict)
        self._checkpoints.clear()
        return guesses

    def _predict(self, model: Model, texts: list[str], *, is_base: bool = False) -> list[str]:
        known = self._opinions if is_base else {}
        return Workshop(self._history, self.settings, model, known=known).base_labels(texts)

    def _variant(self, name: str, method: str, corpus: Corpus) -> Guesses:
        return self._run(
            f"{method}-{name}", lambda: self._adapted(method, corpus, whole=False), (self.last,)
        )

    def _adapted(self, method: str, corpus: Corpus, *, whole: bool = True) -> Model:
        """With the `whole` trans-data, the VAE is the one that the methods share."""
        shop = self._shop(corpus) if method == "vae" else self._adapting(corpus)
        if whole and method in ("vae", "spv", "jpv"):
            shop.given_vae = self._vae
        return run_method(method, shop)

    def _ceiling(self) -> Model:
        future = Labelled.of(self._future_labels.items())
        shop = self._shop(replace(self._history, train=self._history.train + future))
        model = shop.continued(
            self._base, Labelled(), self.settings, Stage("Ceiling", epochs=2 / 3)
        )
        return finished(model, "ceiling", shop.corpus, self.settings.device)

    def _corpus(self, method: str, slices: Sequence[str] = ()) -> Corpus:
        history = self._history
        limit = trans_limit(method, history, self.settings)
        known = (history.train + history.val).texts
        return with_trans(
            history, newer_posts(self.records, slices, limit, self.settings.seed, known)
        )

    def _shop(self, corpus: Corpus, settings: Settings | None = None) -> Workshop:
        settings = replace(settings or self.settings, device=self.settings.device)
        return Workshop(corpus, settings, checkpoints=self._checkpoints)

    def _adapting(self, corpus: Corpus) -> Workshop:
        return Workshop(corpus, self.settings, self._base, None, self._checkpoints, self._opinions)

    @cached_property
    def _future_labels(self) -> dict[str, str]:
        trans = (record for record in self.records if split_of(record) == "trans")
        return {record["text"]: label for record in trans if (label := label_of(record))}

    @cached_property
    def _base(self) -> Model:
        return self.state.model(
            f"{self._folder}/base", Model, lambda: self._shop(self._history).base
        )

    @cached_property
    def _vae(self) -> TopicModel:
        shop = self._shop(self._corpus("vae"))
        return self.state.model(f"{self._folder}/topics", TopicModel, lambda: shop.vae)

    @cached_property
    def _opinions(self) -> dict[str, np.ndarray]:
        """What the base model thinks of each trans post."""
        corpus = self._corpus("pl")
        shop = Workshop(corpus, self.settings, self._base)
        rows = self.state.value(
            f"{self._folder}/pseudo-labels",
            list[list[float]],
            lambda: shop.base_opinion(corpus.trans).tolist(),
        )
        return dict(zip(corpus.trans, np.array(rows), strict=True))
