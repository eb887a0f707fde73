"""`predict` with the default encoder: speed, and what 8-bit arithmetic costs."""

from benchmarks.harness import Bench, accuracy, peer, read
from tadcli.models.settings import DEFAULT_ENCODER

MOST_POSTS = 5_000


def training(bench: Bench, task: str, command: str) -> str:
    name = f"{task}.{command}"
    return f"tadcli {command} --save {name} {bench.sliced(task).name} -o {name}.jsonl"


def trained(bench: Bench, task: str, command: str = "adapt") -> str:
    """The folder of a task's model. Its predictions lie beside it, as a JSONL file."""
    return bench.made(f"{task}.{command}.jsonl", training(bench, task, command)).stem


def onnx_peer(bench: Bench) -> str:
    bench.made("onnx/int8.onnx", f"{peer('predict_onnx')} export {DEFAULT_ENCODER} onnx")
    return f"{peer('predict_onnx')} run onnx"


def run(bench: Bench) -> None:
    ours, onnx = f"tadcli predict --model {trained(bench, bench.tasks[0])}", onnx_peer(bench)
    one = bench.posts(1).name
    script = {"transformers pipeline": f"{peer('predict_pipeline')} onnx {one}"}
    bench.compare("predict 1 post", f"{ours} {one}", script)
    for size in sorted({min(size, MOST_POSTS) for size in bench.sizes}):
        posts = bench.posts(size).name
        peers = {
            "tadcli, from a pipe": f"cat {posts} | {ours}",
            "transformers, float32": f"{peer('predict_transformers')} onnx {posts}",
            "ONNX Runtime, int8": f"{onnx} {posts}",
        }
        bench.compare(f"predict {size:,} posts", f"{ours} {posts}", peers)

    for task in bench.tasks:
        latest = f"""grep '"slice":"t4"' {bench.sliced(task).name}"""
        command = f"{latest} | tadcli predict --model {trained(bench, task)}"
        bench.time(f"{command} > fast.jsonl && {command} --exact > exact.jsonl")
        fast, exact = bench.work / "fast.jsonl", bench.work / "exact.jsonl"
        same = [
            a["prediction"] == b["prediction"] for a, b in zip(read(fast), read(exact), strict=True)
        ]
        print(
            f"{task}: {sum(same) / len(same):.2%} of t4 labelled as in float32; "
            f"accuracy {accuracy(fast):.2%} against {accuracy(exact):.2%}"
        )
