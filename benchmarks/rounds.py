"""Twelve rounds of `adapt` without labels, each scored on the period that follows it."""

from random import Random

import tadcli
from benchmarks.harness import TASKS, Bench, both_scores, print_row, read
from tadcli.analysis.runs import score_run
from tadcli.models.model import Model

ROUNDS = 12


def _score(model: Model, posts: list[dict]) -> dict:
    predicted = [post for post in tadcli.predict(posts, model) if post["seen"] != "label"]
    labels, answers = ([post[field] for post in predicted] for field in ("label", "prediction"))
    return score_run(labels, answers)


def _run_rounds(
    first: Model, history: list[dict], newer: list[list[dict]], periods: list[list[dict]]
):
    model, scores = first, []
    for posts, following in zip(newer, periods[1:], strict=True):
        model = tadcli.adapt([history, [{"text": post["text"]} for post in posts]], model=model)
        scores.append(_score(model, following))
    return scores


def run(bench: Bench) -> None:
    print_row("task", "never adapting", "own posts", "off-topic posts")
    for task in bench.tasks:
        posts = read(bench.sliced(task))
        history = [post for post in posts if post["slice"] == "t0"]
        later = posts[len(history) :]
        size = len(later) // (ROUNDS + 1)
        periods = [later[size * number : size * (number + 1)] for number in range(ROUNDS + 1)]
        names = list(TASKS)
        other = read(bench.sliced(names[names.index(task) - 1]))
        off_topic = [Random(number).sample(other, size) for number in range(ROUNDS)]

        first = tadcli.train(history, encoder=bench.encoder)
        never = [_score(first, period) for period in periods[1:]]
        rounds = [
            _run_rounds(first, history, newer, periods) for newer in (periods[:-1], off_topic)
        ]
        print_row(task, both_scores(never), *map(both_scores, rounds))
