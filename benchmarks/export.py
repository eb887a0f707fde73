"""The default `adapt`'s model against its export on t4, with and without posts to distil from."""

import shutil
from statistics import mean

import tadcli
from benchmarks.harness import Bench, read
from benchmarks.predict import trained
from tadcli.analysis.runs import score_run


def run(bench: Bench) -> None:
    changes: dict[str, list[tuple[float, float]]] = {"distilled": [], "without posts": []}
    for task in bench.tasks:
        posts = read(bench.sliced(task))
        last = [post for post in posts if post["slice"] == "t4"]
        texts, labels = [post["text"] for post in last], [str(post["label"]) for post in last]
        source = tadcli.load(bench.work / trained(bench, task), exact=True)
        answers = source.predict(texts)
        accuracy, macro_f1 = score_run(labels, answers).values()
        print(f"{task}, source: {accuracy:.1%} accuracy, {macro_f1:.1%} macro-F1")
        for way, given in (("distilled", posts), ("without posts", [])):
            folder = bench.work / f"{task}.export"
            shutil.rmtree(folder, ignore_errors=True)
            tadcli.export(source, given, to="transformers", output=folder)  # t4 is for testing
            exported = tadcli.load(folder).predict(texts)
            own = score_run(labels, exported)
            changes[way].append((own["accuracy"] - accuracy, own["macro_f1"] - macro_f1))
            agreement = mean(map(str.__eq__, answers, exported))
            _show(f"{task}, {way} ({agreement:.1%} of its answers)", *changes[way][-1])
    for way, rows in changes.items():
        _show(f"mean, {way}", *map(mean, zip(*rows, strict=True)))


def _show(name: str, accuracy: float, macro_f1: float) -> None:
    print(f"{name}: {100 * accuracy:+.1f} accuracy, {100 * macro_f1:+.1f} macro-F1", flush=True)
