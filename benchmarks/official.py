"""TweetTopic's published temporal split: labels from train_2020, scores on test_2021."""

import tadcli
from benchmarks.harness import Bench, both_scores, print_row, read
from tadcli.analysis.runs import score_run


def run(bench: Bench) -> None:
    posts = read(bench.task("tweettopic"))
    history = [post for post in posts if post["official"] == "train_2020"]
    newer = [{"text": post["text"]} for post in posts if post["official"] == "train_2021"]
    test = [post for post in posts if post["official"] == "test_2021"]
    labels, texts = [post["label"] for post in test], [post["text"] for post in test]

    scores: dict[str, list[dict]] = {"train": [], "auto": []}
    for seed in range(bench.seeds):
        base = tadcli.train(history, encoder=bench.encoder, seed=seed)
        adapted = tadcli.adapt([history, newer], model=base, seed=seed)
        scores["train"].append(score_run(labels, base.predict(texts)))
        scores["auto"].append(score_run(labels, adapted.predict(texts)))
    for method, rows in scores.items():
        print_row(method, both_scores(rows))
