"""False alarms, power and interval coverage of `eval` and `study`, by seeded simulation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from benchmarks.harness import Bench
from tadcli.analysis.runs import compare_runs
from tadcli.analysis.scores import evaluate
from tadcli.study.report.class_changes import judge_class_changes
from tadcli.study.report.rows import Results
from tadcli.study.report.verdict import verdict

RUNS = 400


@dataclass(frozen=True)
class Model:
    """The classes' shares and recalls. A wrong prediction is another class, by their shares."""

    shares: Sequence[float]
    recalls: Sequence[float]

    def confusion(self) -> np.ndarray:
        shares = np.array(self.shares) / np.sum(self.shares)
        wrong = shares * (1 - np.eye(len(shares)))
        wrong /= wrong.sum(axis=1, keepdims=True)
        recalls = np.array(self.recalls)
        return shares[:, None] * (np.diag(recalls) + (1 - recalls)[:, None] * wrong)

    def scores(self) -> dict[str, float]:
        confusion = self.confusion()
        f1 = 2 * confusion.diagonal() / (confusion.sum(axis=0) + confusion.sum(axis=1))
        return {"accuracy": confusion.trace(), "macro_f1": f1.mean()}

    def worse(self, by: float) -> Model:
        return replace(self, recalls=np.array(self.recalls) * (1 - by / self.scores()["accuracy"]))

    def posts(
        self, size: int, period: int, copies: int, rng: np.random.Generator
    ) -> Iterator[dict]:
        confusion = self.confusion()
        cells = rng.choice(confusion.size, size, p=confusion.ravel()).tolist()
        for number, cell in enumerate(cells):
            label, prediction = divmod(cell, len(confusion))
            post = {"label": label, "prediction": prediction}
            yield from _with_copies(post, number, period, copies)


@dataclass(frozen=True)
class ListModel:
    """Several labels a post, each class by its own share. Its precision equals its recall."""

    shares: Sequence[float]
    recalls: Sequence[float]

    def _false_rates(self) -> np.ndarray:
        shares = np.array(self.shares)
        return shares * (1 - np.array(self.recalls)) / (1 - shares)

    def scores(self) -> dict[str, float]:
        errors = 2 * np.array(self.shares) * (1 - np.array(self.recalls))
        return {
            "accuracy": np.prod(1 - errors),
            "micro_f1": np.average(self.recalls, weights=self.shares),
            "macro_f1": np.mean(self.recalls),
        }

    def worse(self, by: float) -> ListModel:
        return replace(self, recalls=np.array(self.recalls) * (1 - by / self.scores()["micro_f1"]))

    def posts(
        self, size: int, period: int, copies: int, rng: np.random.Generator
    ) -> Iterator[dict]:
        labels = rng.random((size, len(self.shares))) < self.shares
        chances = np.where(labels, self.recalls, self._false_rates())
        predictions = rng.random(labels.shape) < chances
        for number in range(size):
            post = {
                "label": np.flatnonzero(labels[number]).tolist(),
                "prediction": np.flatnonzero(predictions[number]).tolist(),
            }
            yield from _with_copies(post, number, period, copies)


def _with_copies(post: dict, number: int, period: int, copies: int) -> list[dict]:
    """Every tenth post comes `copies` times."""
    post = post | {"text": f"{period} {number}", "slice": f"t{period}"}
    return [post] * (copies if number % 10 == 0 else 1)


@dataclass(frozen=True)
class Scenario:
    model: Model | ListModel
    sizes: Sequence[int]
    copies: int = 1


THREE = Model([5, 3, 2], [0.85, 0.75, 0.7])
FIFTY = Model(1 / np.arange(1, 51), np.linspace(0.8, 0.5, 50))
LISTS = ListModel(0.4 / np.arange(1, 21), np.linspace(0.7, 0.4, 20))
SCENARIOS = {
    "3 classes; 5 periods of 500": Scenario(THREE, [500] * 5),
    "3 classes; 12 periods of 100": Scenario(THREE, [100] * 12),
    "3 classes; 1, 300, 300 and 12 posts": Scenario(THREE, [1, 300, 300, 12]),
    "3 classes; 150, then 4 periods of 2,000": Scenario(THREE, [150] + [2000] * 4),
    "3 classes; 2 periods of 500, a tenth with 20 copies": Scenario(THREE, [500] * 2, 20),
    "99:1; 2,000 and 200": Scenario(Model([99, 1], [0.998, 0.6]), [2000, 200]),
    "90:9:1; 100 and 1,000": Scenario(Model([90, 9, 1], [0.97, 0.7, 0.4]), [100, 1000]),
    "50 classes; 2,000 and 100": Scenario(FIFTY, [2000, 100]),
    "50 classes; 300 and 2,000": Scenario(FIFTY, [300, 2000]),
    "50 classes; 300 and 100": Scenario(FIFTY, [300, 100]),
    "lists of 20 classes; 5 periods of 500": Scenario(LISTS, [500] * 5),
    "lists of 20 classes; 12 periods of 100": Scenario(LISTS, [100] * 12),
    "lists of 20 classes; 100 and 2,000": Scenario(LISTS, [100, 2000]),
}


def _evaluate(scenario: Scenario, drop: float, seed: int) -> list[dict]:
    """The model loses `drop` of accuracy, or of micro-F1, in the later half of the periods."""
    rng = np.random.default_rng(seed)
    posts = []
    for period, size in enumerate(scenario.sizes):
        later = period >= len(scenario.sizes) / 2
        model = scenario.model.worse(drop) if later else scenario.model
        posts += model.posts(size, period, scenario.copies, rng)
    return evaluate(posts, seed=seed)


def _raises_alarm(rows: list[dict]) -> bool:
    """Whether the verdict claims any kind of decay."""
    signs = ("decayed", "dipped", "does worse", "slipped")
    return any(sign in finding.claim for finding in verdict(Results(rows)) for sign in signs)


def without_decay(scenario: Scenario, runs: int) -> dict[str, float]:
    """The share of false alarms, and the coverage of the worst period's intervals."""
    truth = scenario.model.scores() | {"drop": 0, "macro_f1_drop": 0}
    if "micro_f1" in truth:
        truth["micro_f1_drop"] = 0
    alarms, class_alarms = [], []
    covered = defaultdict(list)
    for seed in range(runs):
        rows = _evaluate(scenario, 0, seed)
        alarms.append(_raises_alarm(rows))
        class_alarms.append(any(judge_class_changes(Results(rows).histories)))
        for row in rows:
            for field in truth.keys() & row.keys():
                inside = row[f"{field}_low"] <= truth[field] <= row[f"{field}_high"]
                size = scenario.sizes[int(row["slice"][1:])]
                if size >= 30:
                    covered[field, size].append(inside)
    found = {"false alarms": fmean(alarms)}
    if "micro_f1" in truth:
        found["false changes of a class"] = fmean(class_alarms)
    for field in truth:
        found[field] = min(fmean(hits) for (name, _), hits in covered.items() if name == field)
    return found


def power(scenario: Scenario, drop: float, runs: int) -> float:
    return fmean(_raises_alarm(_evaluate(scenario, drop, seed)) for seed in range(runs))


def false_winners(runs: int, seeds: int = 3, methods: int = 5, posts: int = 600) -> float:
    """How often a study finds a gain among methods that are all alike, though their seeds vary."""
    rng = np.random.default_rng(0)
    found = []
    for _ in range(runs):
        labels = rng.integers(3, size=posts)
        ease = rng.normal(0.8, 1, posts)
        # The luck of a run moves its accuracy by 2 points, as a standard deviation.
        luck = rng.normal(0, 0.08, (1 + methods, seeds, 1))
        right = ease + luck + rng.normal(0, 0.5, (1 + methods, seeds, posts)) > 0
        baseline, *others = np.where(right, labels, (labels + 1) % 3).tolist()
        gains = [compare_runs(labels, baseline, own, np.arange(posts), methods) for own in others]
        found.append(any(gain["accuracy"].low > 0 for gain in gains))
    return fmean(found)


def run(bench: Bench) -> None:
    for name, scenario in SCENARIOS.items():
        found = without_decay(scenario, RUNS) | {"power at 10 points": power(scenario, 0.1, RUNS)}
        shares = ", ".join(f"{measure} {share:.1%}" for measure, share in found.items())
        print(f"{name}: {shares}", flush=True)
    print(f"study, 5 equal methods and 3 seeds: a winner in {false_winners(RUNS):.1%}")
