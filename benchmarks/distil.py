"""A linear student of the adapted model, beside fastText and model2vec with the same labels."""

from benchmarks.harness import Bench, both_scores, peer, print_row, scores
from benchmarks.predict import latest, trained
from tadcli.models.settings import DEFAULT_ENCODER


def teach(bench: Bench, task: str) -> dict[str, str]:
    """The command with which each student predicts."""
    fasttext, model2vec = peer("predict_fasttext"), peer("predict_model2vec")
    taught = f"{task}.taught.jsonl"
    teacher = f"tadcli pseudolabel --model {trained(bench, task)}"
    bench.made(taught, f"{teacher} {bench.sliced(task).name} -o {taught}")
    bench.made(f"{task}.small", f"tadcli adapt --encoder linear --save {task}.small {taught}")
    bench.made(f"{task}.bin", f"{fasttext} fit {task}.bin {taught}")
    bench.made("static", f"{model2vec} distil {DEFAULT_ENCODER} static")
    bench.made(f"{task}.model2vec", f"{model2vec} fit static {task}.model2vec {taught}")
    return {
        "student": f"tadcli predict --model {task}.small",
        "fastText": f"{fasttext} run {task}.bin",
        "model2vec": f"{model2vec} run {task}.model2vec",
    }


def run(bench: Bench) -> None:
    results: dict[str, list[dict]] = {}
    for task in bench.tasks:
        commands = {"teacher": f"tadcli predict --model {trained(bench, task)}"}
        for name, command in (commands | teach(bench, task)).items():
            bench.time(f"{command} {latest(bench, task)} > predicted.jsonl")
            results.setdefault(name, []).append(scores(bench.work / "predicted.jsonl"))
    print_row("t4", *bench.tasks, "mean")
    for name, rows in results.items():
        print_row(name, *(both_scores([row]) for row in rows), both_scores(rows))

    students = teach(bench, bench.tasks[0])
    for size in bench.sizes:
        commands = {name: f"{run} {bench.posts(size).name}" for name, run in students.items()}
        bench.compare(f"student predicts {size:,} posts", commands.pop("student"), commands)
