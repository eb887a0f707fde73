"""Times for a Hugging Face classifier coming in, and for the default `adapt`'s model going out."""

import shutil

from benchmarks.harness import Bench, peer, python
from benchmarks.predict import repeated, trained

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SIZES = (1, 1_000)  # posts


def time_predict(bench: Bench, task: str) -> None:
    """All in float32. Unless it is given the name, tadcli opens its own copy of the classifier."""
    saved = bench.made("imported", python(f"tadcli.load({CLASSIFIER!r}).save('imported')")).name
    bench.made("theirs/model.onnx", f"{peer('predict_onnx')} export {CLASSIFIER} theirs")
    for size in SIZES:
        posts = repeated(bench, task, size)
        others = {
            "tadcli, by its name": f"tadcli predict --model {CLASSIFIER} {posts}",
            "tadcli, from Python": python(f"list(tadcli.predict({posts!r}, {saved!r}))"),
            "transformers pipeline": f"{peer('predict_pipeline')} theirs {posts}",
            "ONNX Runtime, float32": f"{peer('predict_onnx')} run theirs float32 {posts}",
        }
        bench.compare(f"imported, {size:,}", f"tadcli predict --model {saved} {posts}", others)


def time_export(bench: Bench, task: str) -> None:
    model = trained(bench, task)
    for target in ("transformers", "onnx"):
        for kind, posts in (("no posts", ""), ("distilled", bench.sliced(task).name)):
            shutil.rmtree(bench.work / "serving", ignore_errors=True)
            timing = bench.time(f"tadcli export --model {model} --to {target} -o serving {posts}")
            bench.show(f"export --to {target}", kind, timing)


def run(bench: Bench) -> None:
    time_predict(bench, bench.tasks[0])
    time_export(bench, bench.tasks[0])
