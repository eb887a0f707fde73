"""A labelled history replayed period by period, to see which way of keeping a model up pays."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from tadcli.analysis.periods import calendar_name, comparable_periods
from tadcli.analysis.results import Backtest, BacktestSummary, Result, as_rows
from tadcli.analysis.runs import compare_runs, gain_fields, score_run
from tadcli.errors import TadError
from tadcli.learning.corpus import gather
from tadcli.models.settings import Settings
from tadcli.models.task import Answer
from tadcli.progress import log
from tadcli.records.columns import DAY, NO_TIME, post_times, to_datetime
from tadcli.records.keys import post_key, post_keys, uniform
from tadcli.records.record import Record, Row, slice_order
from tadcli.records.splits import Window
from tadcli.records.times import format_time
from tadcli.study.labels import check_kind, with_plain_labels
from tadcli.study.replay import HISTORY, Policy, Replay, Step
from tadcli.study.state import State

BUDGETS = (100, 200)
_HALVES_SEED = 2**32  # no user's seed, so that the halves are the same for all and unlike any split

AnswersBySeed = list[list[Answer]]  # for each seed, a label for each scored post


def backtest(
    records: Sequence[Record],
    settings: Settings = Settings(),
    *,
    budgets: Collection[int] = (),
    random: bool = False,
    seeds: int = 1,
    every: str | None = None,
    state: str | Path | None = None,
    day_first: bool | None = None,
) -> list[Row]:
    """Rows of the kinds backtest and backtest_summary. The records must be sliced.

    With `every`, the slices are named by the calendar. `random` adds randomly chosen labels.
    """
    names, periods = _group_periods(with_plain_labels(records), every, day_first)
    posts = list(chain.from_iterable(periods))
    history = gather(Window(HISTORY).known_posts(periods), settings.seed)  # refuses an unusable one
    check_kind(posts, history)
    steps = _make_steps(names, periods)
    fixed = {name: value for name, value in asdict(settings).items() if name != "device"}
    kept = State(state, posts, fixed | {"command": "backtest"})
    kept.check_posts(posts)
    log.info(f"The backtest keeps its work in {kept.folder}, and a rerun goes on from there.")

    policies = _list_policies(sorted(set(budgets or BUDGETS)), random)
    answers: dict[tuple[Policy, int], AnswersBySeed] = {}
    for seed in range(settings.seed, settings.seed + seeds):
        replay = Replay(periods, steps, replace(settings, seed=seed), kept)
        for step in steps:
            for policy in policies:
                found = replay.predictions(policy, step)
                answers.setdefault((policy, step.number), []).append(found)
    results: list[Result] = []
    for policy in policies:
        results += [_score_step(policy, step, periods, answers) for step in steps]
    results += [_summarise(policy, policies, steps, periods, answers) for policy in policies]
    return as_rows(results)


def _list_policies(budgets: list[int], random: bool) -> list[Policy]:
    policies = [Policy("never"), Policy("unlabelled")]
    policies += [Policy("labels", budget) for budget in budgets]
    if random:
        policies += [Policy("random", budget) for budget in budgets]
    return [*policies, Policy("retrain")]


def _group_periods(
    records: Sequence[Record], every: str | None, day_first: bool | None
) -> tuple[list[str], list[list[Record]]]:
    """The name and the posts of each slice, the history first."""
    posts: list[Record] = []
    for record, time in zip(records, post_times(records, day_first).tolist(), strict=True):
        name = str(record["slice"])
        created_at = None if time == NO_TIME else format_time(to_datetime(time))
        post = {"text": record["text"], "created_at": created_at, "label": record["label"]}
        posts.append(post | {"slice": name, "day": time // DAY})
    posts.sort(key=lambda post: slice_order(post["slice"]))
    periods = [list(own) for _, own in groupby(posts, lambda post: post["slice"])]
    names = [calendar_name(own[0]["day"], every) if every else own[0]["slice"] for own in periods]
    return names, periods


def _make_steps(names: list[str], periods: list[list[Record]]) -> list[Step]:
    """The later periods that have enough labelled posts to score."""
    met: set[int] = set()
    steps = []
    for number, posts in enumerate(periods):
        pool: list[Record] = []
        scored: list[Record] = []
        for post in posts:
            key = post_key(post["text"])
            if post["label"] is None or key in met:
                continue
            met.add(key)
            half = pool if uniform(key, _HALVES_SEED) < 0.5 else scored
            half.append(post)
        if number not in HISTORY:
            steps.append(Step(number, names[number], pool, scored))
    sizes = np.array([len(step.scored) for step in steps])
    large = comparable_periods([step.name for step in steps], sizes) if steps else []
    if not large:
        raise TadError(
            "A backtest needs a later period with at least 60 labelled posts. Cut earlier with "
            "`ratio=` or `cut=`, or choose a longer `every=`."
        )
    return [steps[place] for place in large]


def _count_labels(policy: Policy, step: Step, periods: list[list[Record]]) -> int:
    """The labels that the policy has needed since the period before."""
    if policy.kind == "retrain" and step.number > 1:
        return sum(post["label"] is not None for post in periods[step.number - 1])
    return min(policy.budget, len(step.pool))


def _compare(
    posts: list[Record], answers: AnswersBySeed, baseline: AnswersBySeed | None, prefix: str = ""
) -> Row:
    if baseline is None:
        return {}
    labels = [post["label"] for post in posts]
    keys = post_keys(post["text"] for post in posts)
    return gain_fields(compare_runs(labels, baseline, answers, keys), prefix)


def _score(
    policy: Policy, posts: list[Record], answers: AnswersBySeed, never: AnswersBySeed
) -> Row:
    labels = [post["label"] for post in posts]
    seeds = [score_run(labels, own) for own in answers]
    row = {"policy": policy.name, "n": len(posts), "seeds": len(answers)}
    row |= {name: float(np.mean([scores[name] for scores in seeds])) for name in seeds[0]}
    days = sorted(post["created_at"][:10] for post in posts if post["created_at"])
    if days:
        row |= {"start": days[0], "end": days[-1]}
    return row | _compare(posts, answers, None if policy.kind == "never" else never)


def _score_step(
    policy: Policy,
    step: Step,
    periods: list[list[Record]],
    answers: dict[tuple[Policy, int], AnswersBySeed],
) -> Backtest:
    never = answers[Policy("never"), step.number]
    scores = _score(policy, step.scored, answers[policy, step.number], never)
    return Backtest(slice=step.name, labels=_count_labels(policy, step, periods), **scores)


def _summarise(
    policy: Policy,
    policies: list[Policy],
    steps: list[Step],
    periods: list[list[Record]],
    answers: dict[tuple[Policy, int], AnswersBySeed],
) -> BacktestSummary:
    """The scored posts of all periods together. A budget is also set against the one below it."""

    def joined(one: Policy) -> AnswersBySeed:
        by_seed = zip(*(answers[one, step.number] for step in steps), strict=True)
        return [list(chain.from_iterable(parts)) for parts in by_seed]

    posts = list(chain.from_iterable(step.scored for step in steps))
    scores = _score(policy, posts, joined(policy), joined(Policy("never")))
    if policy.kind == "labels":
        previous = policies[policies.index(policy) - 1]
        scores |= {"previous": previous.name}
        scores |= _compare(posts, joined(policy), joined(previous), "added_")
    labels = sum(_count_labels(policy, step, periods) for step in steps)
    return BacktestSummary(slices=len(steps), budget=policy.budget, labels=labels, **scores)
