"""A linear student of the adapted model, against the full model and fastText."""

from statistics import mean

from benchmarks.harness import Bench, accuracy, peer
from benchmarks.predict import MOST_POSTS, onnx_peer, trained


def run(bench: Bench) -> None:
    fasttext, scores = peer("predict_fasttext"), []
    for task in bench.tasks:
        posts, big = bench.sliced(task).name, trained(bench, task)
        teach = f"tadcli pseudolabel --model {big} {posts} | tadcli adapt --encoder linear"
        bench.made(f"{task}.small", f"{teach} --save {task}.small")
        bench.made(f"{task}.bin", f"{fasttext} fit {task}.bin {posts}")
        bench.time(f"""grep '"slice":"t4"' {posts} > t4.jsonl""")
        row = []
        for command in (
            f"tadcli predict --model {big}",
            f"tadcli predict --model {task}.small",
            f"{fasttext} run {task}.bin",
        ):
            bench.time(f"{command} t4.jsonl > predicted.jsonl")
            row.append(accuracy(bench.work / "predicted.jsonl"))
        scores.append(row)
        print("{}: full model {:.1%}, student {:.1%}, fastText {:.1%}".format(task, *row))
    means = map(mean, zip(*scores, strict=True))
    print("mean t4 accuracy: full model {:.1%}, student {:.1%}, fastText {:.1%}".format(*means))

    task = bench.tasks[0]
    full = bench.time(f"{onnx_peer(bench)} {bench.posts(MOST_POSTS).name}")
    for size in bench.sizes:
        posts, student = bench.posts(size).name, f"tadcli predict --model {task}.small"
        peers = {
            "tadcli, from a pipe": f"cat {posts} | {student}",
            "fastText": f"{fasttext} run {task}.bin {posts}",
        }
        ours = bench.compare(f"student predicts {size:,} posts", f"{student} {posts}", peers)
        ratio = size / ours.seconds / (MOST_POSTS / full.seconds)
        print(f"that is {ratio:.0f}x the posts a second of ONNX Runtime int8 on the full model")
