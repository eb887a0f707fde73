"""Predicting many files on Ray Data, with the predictor that plain `predict` uses."""

import logging
import os
import site
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from tadcli.errors import TadError, require_extra
from tadcli.models.device import is_cpu
from tadcli.models.label_map import LabelMap
from tadcli.models.model import Model
from tadcli.models.predictor import Predictor
from tadcli.progress import log, track
from tadcli.records.codec import dump_lines
from tadcli.records.files import atomic_write
from tadcli.records.jsonl import Source


class _Worker:
    def __init__(self, model: str, named: str, device: str, options: dict[str, Any]) -> None:
        """`model` is a full path or a name, and `named` the one that records are to carry."""
        self.predictor = Predictor.load(model, device, **options)
        self.predictor.model = replace(self.predictor.model, folder=named)

    def __call__(self, job: dict[str, str]) -> dict[str, str]:
        try:
            with atomic_write(job["target"]) as stream:
                for batch in Source(job["source"]).batches():
                    stream.write(dump_lines(self.predictor.annotate(batch)))
        except (TadError, OSError) as error:
            return {"problem": str(error)}
        return {"problem": ""}


def predict_files(
    files: Sequence[str | Path],
    model: str | Path,
    folder: str | Path,
    *,
    address: str | None = None,
    device: str = "auto",
    exact: bool = False,
    label_map: LabelMap | None = None,
    probabilities: bool = False,
) -> None:
    """Write each file's predictions under its own name in `folder`, unless they are there.

    On a cluster, every machine must see the files, the model and the folder at the same paths.
    """
    require_extra("ray", "ray")
    sources = list(dict.fromkeys(Path(file).absolute() for file in files))
    root = os.path.commonpath([path.parent for path in sources])
    targets = {source: Path(folder).absolute() / source.relative_to(root) for source in sources}
    card = Model.load(model, label_map).card
    options = {"exact": exact, "label_map": label_map, "probabilities": probabilities}
    for target in targets.values():
        if target.exists() and not _receipt(target).exists():
            raise TadError(
                f"{target} is not an earlier prediction. Give `output_dir=` a new folder."
            )
    jobs = []
    for source, target in targets.items():
        if _claim(source, target, [card.name, options]):
            jobs.append({"source": str(source), "target": str(target)})
    problems = []
    if jobs:
        if all(member.architecture == "linear" for member in card.members):  # never on a GPU
            device = "cpu"
        problems = _run(jobs, str(model), device, options, address)
    log.info(f"Predicted {len(jobs) - len(problems)} files; {len(sources) - len(jobs)} were done.")
    if problems:
        raise TadError("\n".join([*sorted(problems), "Mend these files and run it again."]))


def _receipt(target: Path) -> Path:
    return target.with_name(f".{target.name}.source")


def _claim(source: Path, target: Path, how: list[Any]) -> bool:
    """Whether the file needs work: it has no output, or one from another model or content."""
    stat, receipt = source.stat(), _receipt(target)
    wanted = orjson.dumps([*how, stat.st_size, stat.st_mtime_ns])
    if target.exists() and receipt.read_bytes() == wanted:
        return False
    if target.exists() and target.samefile(source):
        raise TadError(f"{source} would be its own output. Give `output_dir=` another folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    receipt.write_bytes(wanted)
    return True


@contextmanager
def _private_ray() -> Iterator[None]:
    """The environment of a local Ray that listens on 127.0.0.1 and contacts nobody.

    Even with usage statistics off, Ray asks the clouds' metadata services where it runs, unless it
    finds a cluster's configuration in the home folder. So it gets a home that has an empty one.
    """
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        private = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system: use the loopback address
            "RAY_BACKEND_LOG_LEVEL": "fatal",
            "PYTHONUSERBASE": site.getuserbase(),
            "HOME": home,
            "USERPROFILE": home,
        }
        before = dict(os.environ)
        os.environ.update(private)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


class _Pool(NamedTuple):
    workers: int
    cores_each: int
    gpus_each: int


def _plan_pool(resources: dict[str, float], files: int, device: str, local: bool) -> _Pool:
    cores, gpus = int(resources.get("CPU", 1)), int(resources.get("GPU", 0))
    # Ray also counts GPUs that `predict` would not use, such as Apple's.
    on_cpu = is_cpu(device) if local else device == "cpu"
    if gpus and not on_cpu:
        return _Pool(min(files, gpus), cores_each=1, gpus_each=1)
    workers = max(1, min(files, cores))
    cores_each = cores // workers if local else 1  # a cluster's cores lie on several machines
    return _Pool(workers, cores_each, gpus_each=0)


def _run(
    jobs: list[dict[str, str]],
    model: str,
    device: str,
    options: dict[str, Any],
    address: str | None,
) -> list[str]:
    """Predict the jobs' files, and return what went wrong with any of them."""
    anywhere = str(Path(model).resolve()) if Path(model).exists() else model
    with nullcontext() if address else _private_ray():
        import ray.data

        try:
            ray.init(
                address or "local",
                include_dashboard=None if address else False,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            context = ray.data.DataContext.get_current()
            context.enable_progress_bars = False
            context.execution_no_progress_timeout_s = -1  # Ray sees progress only between files
            pool = _plan_pool(ray.cluster_resources(), len(jobs), device, local=not address)
            done = ray.data.from_items(jobs, override_num_blocks=len(jobs)).map(
                _Worker,
                fn_constructor_args=(anywhere, model, device, options),
                compute=ray.data.ActorPoolStrategy(
                    size=pool.workers, max_tasks_in_flight_per_actor=1
                ),
                num_cpus=pool.cores_each,
                num_gpus=pool.gpus_each,
            )
            problems = []
            with track("Predicting files", len(jobs)) as advance:
                for batch in done.iter_batches(batch_size=1):
                    problems += [str(problem) for problem in batch["problem"] if problem]
                    advance(1)
            return problems
        except (ConnectionError, TimeoutError, ValueError, ray.exceptions.RayError) as error:
            reason = str(error).strip().split("\n")[-1]
            raise TadError(f"Ray failed: {reason}\nA rerun skips the finished files.") from None
        finally:
            ray.shutdown()
