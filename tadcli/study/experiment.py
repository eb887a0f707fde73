"""The paper's experiment on any data set: each method, on each slice, for several seeds."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain, product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tadcli.analysis.periods import Period, periods_of
from tadcli.analysis.results import NOT_CANDIDATES, Analysis, Result, Search, Study, as_rows
from tadcli.analysis.runs import Labels, compare_runs, gain_fields, score_run
from tadcli.errors import NO_GENSIM, TadError, has_gensim
from tadcli.learning.corpus import gather
from tadcli.learning.methods import train
from tadcli.models.settings import Settings
from tadcli.progress import log
from tadcli.records.keys import post_keys
from tadcli.records.record import Record, Row, slice_order
from tadcli.records.splits import split_of
from tadcli.study import ANALYSES, RUNS
from tadcli.study.format_1 import split_as_before
from tadcli.study.labels import check_kind, with_plain_labels
from tadcli.study.state import State, checksum, seed_folder

if TYPE_CHECKING:
    from tadcli.study.trial import Answers, Trial


def study(
    records: Iterable[Record],
    settings: Settings = Settings(),
    *,
    state: str | Path | None = None,
    seeds: int = 3,
    methods: Collection[str] = (),
    analyses: Collection[str] = (),
    search: bool = False,
    static: bool = False,
) -> list[Row]:
    """Rows of Table 2, and of whatever else is asked for. The records must be sliced.

    Without `methods`, it runs them all.
    """
    if unknown := [name for name in methods if name not in RUNS]:
        raise TadError(f"There is no method {unknown[0]!r}. Choose from {', '.join(RUNS)}.")
    if unknown := [name for name in analyses if name not in (*ANALYSES, "all")]:
        raise TadError(f"There is no analysis {unknown[0]!r}. Choose from {', '.join(ANALYSES)}.")
    posts = [_essentials(record) for record in with_plain_labels(list(records))]
    check_kind(posts, gather(posts, settings.seed))
    _scored_posts(posts)  # these refuse unusable posts before a folder is made
    fixed = {name: value for name, value in asdict(settings).items() if name != "device"}
    kept = State(state, posts, fixed | {"search": search})
    if kept.identity.tadcli_format == 1 and checksum(posts) != kept.identity.data:
        posts = split_as_before(posts, settings.seed)
    kept.check_posts(posts)
    scored = _scored_posts(posts)
    methods = methods or _default_methods(kept, settings.seed)
    if kept.read_only:
        log.warning(f"{kept.folder} was made by another version of tadcli. These are its results.")
    else:
        log.info(f"The study keeps its work in {kept.folder}, and a rerun goes on from there.")

    from tadcli.study.trial import Trial

    rows: list[Result] = []
    if search:
        settings, tried = _search(posts, settings, kept)
        rows += tried
    runs: dict[str, list[Answers]] = {name: [] for name in RUNS if name in (*methods, "train")}
    extras: dict[tuple[str, str, str], list[Answers]] = {}
    random_splits = []
    for seed in range(settings.seed, settings.seed + seeds):  # one seed's models at a time
        trial = Trial(posts, scored, replace(settings, seed=seed), kept)
        for name, results in runs.items():
            results.append(trial.method(name))
        for key, answers in _analyses(trial, analyses):
            extras.setdefault(key, []).append(answers)
        if static:
            random_splits.append(trial.static())

    periods = periods_of(scored)[0]
    candidates = max(len(runs.keys() - NOT_CANDIDATES), 1)
    for name, period in product(runs, periods):
        baselines = {"": runs["train"]} if name != "train" else {}
        if name == "auto" and "control" in runs:
            baselines["newer_posts_"] = runs["control"]
        if scores := _scores(scored, period, runs[name], baselines, candidates):
            rows.append(Study(setup="dynamic", method=name, ceiling=name == "ceiling", **scores))
    if static:
        scores = _spread(random_splits)
        rows.append(Study(setup="static", method="train", ceiling=True, slice="test", **scores))
    for (analysis, method, condition), results in extras.items():
        scores = _scores(scored, periods[-1], results, {"": runs["train"]})
        ceiling = condition.endswith("only")
        rows.append(
            Analysis(
                analysis=analysis, method=method, condition=condition, ceiling=ceiling, **scores
            )
        )
    return as_rows(rows)


def _default_methods(kept: State, seed: int) -> list[str]:
    if kept.read_only:
        return [name for name in RUNS if kept.has(f"{seed_folder(seed)}/{name}")]
    if has_gensim():
        return list(RUNS)
    log.warning(f"The LSTM baseline is left out. {NO_GENSIM}")
    return [name for name in RUNS if name != "lstm"]


def _scored_posts(posts: list[Record]) -> list[Record]:
    """The labelled posts that no method learns the label of, in the order of their slices."""
    labelled = [post for post in posts if post["label"] is not None]
    scored = [post for post in labelled if post["split"] in ("trans", "test")]
    scored.sort(key=lambda post: slice_order(post["slice"]))
    if not scored or scored[-1]["slice"] in _slices(posts, "train") or not _slices(posts, "trans"):
        raise TadError(
            "A study needs labelled posts after the history, in at least two later slices. "
            "Cut earlier with `ratio=` or `cut=`."
        )
    return scored


def _slices(posts: list[Record], split: str) -> set[str]:
    return {post["slice"] for post in posts if post["split"] == split}


def _essentials(record: Record) -> Record:
    if not record.get("slice"):
        raise TadError(f"Post {record.get('id', '')} has no slice. Pass `ratio=` or `cut=`.")
    return {
        "text": record["text"],
        "created_at": record.get("created_at"),
        "label": record["label"],
        "slice": str(record["slice"]),
        "split": split_of(record),
    }


def _search(posts: list[Record], settings: Settings, state: State) -> tuple[Settings, list[Search]]:
    """A grid around the usual learning rate and epochs, judged on validation alone."""

    def tried(name: str, candidate: Settings) -> Row:
        def make() -> Row:
            log.info(f"Search: {name}")
            card = train(posts, candidate).card
            stage = card.members[0].stages[0]
            used = {"learning_rate": stage.learning_rate, "epochs": stage.epochs}
            row = {"settings": used, "val_accuracy": card.validation and card.validation.accuracy}
            if card.validation and card.multi_label:
                row["val_micro_f1"] = card.validation.micro_f1
            return row

        return state.value(f"search/{name}", Row, make)

    rows = [tried("usual", settings)]
    rate, epochs = rows[0]["settings"].values()
    for faster, longer in list(product((1, 0.5, 2), (1, 2)))[1:]:
        candidate = replace(settings, learning_rate=rate * faster, epochs=epochs * longer)
        rows.append(tried(f"rate-x{faster}-epochs-x{longer}", candidate))
    score = "val_micro_f1" if "val_micro_f1" in rows[0] else "val_accuracy"
    best = max(rows, key=lambda row: row[score])
    chosen = settings if best is rows[0] else replace(settings, **best["settings"])
    return chosen, [Search(method="train", best=row is best, **row) for row in rows]


def _analyses(
    trial: Trial, asked: Collection[str]
) -> Iterator[tuple[tuple[str, str, str], Answers]]:
    """Section 5.2 of the paper."""
    amount, correctness, freshness = (name in asked or "all" in asked for name in ANALYSES)
    if amount:
        for method, share in product(("vae", "pl"), (0, 1 / 3, 2 / 3, 1)):
            yield ("amount", method, f"{share:.0%}"), trial.amount(method, share)
    if correctness:
        yield ("correctness", "pl", "none"), trial.amount("pl", 0)
        yield ("correctness", "pl", "wrong only"), trial.correctness(right=False)
        yield ("correctness", "pl", "all"), trial.method("pl")
        yield ("correctness", "pl", "right only"), trial.correctness(right=True)
    if freshness:
        slices = _slices(trial.records, "trans") - _slices(trial.records, "train")
        for method, (number, name) in product(
            ("vae", "pl"), enumerate(sorted(slices, key=slice_order))
        ):
            yield ("freshness", method, name), trial.freshness(method, number, name)


def _scores(
    scored: list[Record],
    period: Period,
    seeds: list[Answers],
    baselines: dict[str, list[Answers]],
    comparisons: int = 1,
) -> Row:
    """A run's scores on one slice, and its gain over each baseline on the same posts.

    `baselines` are named by the prefix of the fields that hold the gains.
    """
    runs = [*seeds, *chain.from_iterable(baselines.values())]
    chosen = [
        number
        for number, post in enumerate(scored)
        if post["slice"] == period.name and all(run[number] is not None for run in runs)
    ]
    if not chosen:
        return {}

    def classes(run: Answers) -> Labels:
        return [run[number] or [] for number in chosen]

    labels = classes([post["label"] for post in scored])
    predictions = [classes(run) for run in seeds]
    keys = post_keys(scored[number]["text"] for number in chosen)
    row: Row = {"slice": period.name, "start": period.start, "end": period.end}
    row |= _spread([(labels, own) for own in predictions])
    for prefix, baseline in baselines.items():
        before = [classes(run) for run in baseline]
        row |= gain_fields(compare_runs(labels, before, predictions, keys, comparisons), prefix)
    return row


def _spread(seeds: Sequence[tuple[Labels, Labels]]) -> Row:
    """The mean and standard deviation, over seeds, of labels against predictions."""
    scores = [score_run(labels, predictions) for labels, predictions in seeds]
    row: Row = {"n": len(seeds[0][0]), "seeds": len(seeds)}
    for name in scores[0]:
        values = np.array([own[name] for own in scores])
        spread = float(values.std(ddof=1)) if len(values) > 1 else None
        row |= {name: float(values.mean()), f"{name}_sd": spread}
    return row
