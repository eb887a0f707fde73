"""Twelve rounds of `adapt` without labels, each scored on the period that follows it."""

from random import Random

import tadcli
from benchmarks.harness import TASKS, Bench, both_scores, print_row, read
from tadcli.analysis.runs import score_run
from tadcli.models.model import Model

ROUNDS = 12
SHORT_HISTORY, FLOOD = 200, 20_000  # posts

Posts = list[dict]


def _score(model: Model, posts: Posts) -> dict:
    predicted = [post for post in tadcli.predict(posts, model) if post["seen"] != "label"]
    labels, answers = ([post[field] for post in predicted] for field in ("label", "prediction"))
    return score_run(labels, answers)


def _run_rounds(first: Model, history: Posts, newer: list[Posts], scored: list[Posts]) -> str:
    model, scores = first, []
    for posts, following in zip(newer, scored, strict=True):
        model = tadcli.adapt([history, [{"text": post["text"]} for post in posts]], model=model)
        scores.append(_score(model, following))
    return both_scores(scores)


def _never_adapt(first: Model, scored: list[Posts]) -> str:
    return both_scores([_score(first, period) for period in scored])


def _flood(periods: list[Posts], others: Posts) -> list[Posts]:
    """For each round, the task's posts so far, filled up with those of other tasks."""
    floods, own = [], []
    for number, period in enumerate(periods):
        own = own + period
        floods.append(own + Random(number).sample(others, FLOOD - len(own)))
    return floods


def run(bench: Bench) -> None:
    for task in bench.tasks:
        posts = read(bench.sliced(task))
        history = [post for post in posts if post["slice"] == "t0"]
        later = posts[len(history) :]
        size = len(later) // (ROUNDS + 1)
        periods = [later[size * number : size * (number + 1)] for number in range(ROUNDS + 1)]
        own, scored = periods[:-1], periods[1:]
        others = [post for name in TASKS if name != task for post in read(bench.task(name))]
        off_topic = [Random(number).sample(others, size) for number in range(ROUNDS)]

        first = tadcli.train(history, encoder=bench.encoder)
        print_row(task, "never adapting", _never_adapt(first, scored))
        print_row(task, "the period's posts", _run_rounds(first, history, own, scored))
        print_row(task, "off-topic posts", _run_rounds(first, history, off_topic, scored))

        short = Random(0).sample(history, SHORT_HISTORY)
        first = tadcli.train(short, encoder=bench.encoder)
        print_row(task, "a short history, never adapting", _never_adapt(first, scored))
        print_row(task, "100 times as many", _run_rounds(first, short, _flood(own, others), scored))
