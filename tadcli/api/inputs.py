"""From what a caller passes (DataFrames, dicts, paths and options) to what the library takes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from tadcli.errors import TadError

if TYPE_CHECKING:
    from tadcli.models.label_map import LabelMap
    from tadcli.models.model import Model
    from tadcli.models.settings import Settings
    from tadcli.models.topic_model import TopicModel
    from tadcli.records.files import Inputs, Spool
    from tadcli.records.record import Record

PathLike = str | os.PathLike[str]
Posts = Any  # a DataFrame, dicts, the path of a JSONL file, or a list of those

_FRAME_ROWS = 10_000
_WHOLE_NUMBERS = {  # the least that each option takes
    **dict.fromkeys(["seed", "words", "layers"], 0),
    **dict.fromkeys(
        ["epochs", "batch_size", "hidden", "max_trans", "n", "seeds", "slices", "top"], 1
    ),
    **dict.fromkeys(["topics", "sample"], 2),
    "budget": 1,
    "max_tokens": 8,
}


def as_records(posts: Posts, require: Sequence[str] = ("text",)) -> Spool:
    """Checked posts that can be read many times."""
    from tadcli.records.files import Spool

    with file_errors():
        return Spool(as_stream(posts, require))


def as_stream(posts: Posts, require: Sequence[str] = ("text",)) -> Inputs:
    """Posts to read once, under `file_errors`. Each DataFrame or path of a list is a file."""
    from tadcli.records.files import Inputs

    is_list_of_inputs = isinstance(posts, list | tuple) and not any(map(_is_record, posts[:1]))
    parts = [_read(part, require) for part in (posts if is_list_of_inputs else [posts])]
    return Inputs(*parts, require=require)


def _is_record(value: object) -> bool:
    return isinstance(value, Mapping)


def _read(part: Posts, require: Sequence[str]) -> Iterable[Record]:
    from tadcli.records.jsonl import Source

    if isinstance(part, str | os.PathLike):
        if not os.path.exists(part):  # noqa: PTH110, as a long text is too long for a Path
            raise TadError(
                f'There is no file "{part!s:.80}". Posts are a DataFrame, the path of a JSONL '
                'file, or dicts such as {"text": "a post"}.'
            )
        return Source(os.fspath(part), require=require)
    if hasattr(part, "columns"):
        return _frame_records(part, require)
    if _is_record(part) or not isinstance(part, Iterable):
        raise TadError(f"Posts are a DataFrame, a path or a list of dicts, not {part!r:.60}.")
    return part


def _frame_records(frame: Any, require: Sequence[str]) -> Iterator[Record]:
    names = [str(name) for name in frame.columns]
    if missing := [name for name in require if name not in names]:
        raise TadError(
            f'The DataFrame has no column "{missing[0]}". Rename one of: {", ".join(names[:20])}.'
        )
    return (dict(zip(names, row, strict=True)) for row in _frame_rows(frame))


def _frame_rows(frame: Any) -> Iterator[tuple[Any, ...]]:
    """A part at a time, so that a large frame is never copied whole."""
    if hasattr(frame, "iter_rows"):  # polars
        yield from frame.iter_rows()
        return
    for start in range(0, len(frame), _FRAME_ROWS):
        part = frame.iloc[start : start + _FRAME_ROWS]
        yield from zip(*(column.tolist() for _, column in part.items()), strict=True)


def as_sheet_rows(labels: Posts) -> list[Record]:
    """The rows of sheets that are given as paths, a folder, a DataFrame or dicts."""
    from tadcli.sources.labels import read_labels
    from tadcli.sources.typed_labels import read_list_sheets

    paths = as_list(labels) if isinstance(labels, str | os.PathLike | list | tuple) else []
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        with file_errors():
            return read_labels(*paths)
    rows = list(as_records(labels))
    read_list_sheets(rows)
    return rows


def as_model(model: Model | PathLike, label_map: LabelMap | None = None) -> Model:
    from tadcli.models.model import Model

    if isinstance(model, Model):
        return model.with_label_map(label_map) if label_map else model
    if not isinstance(model, str | os.PathLike):
        raise TadError(f"`model=` is a tadcli model, a folder or a name, not {model!r:.60}.")
    with file_errors():
        return Model.load(os.fspath(model), label_map)


def as_vae(vae: TopicModel | PathLike | None) -> TopicModel | None:
    from tadcli.models.topic_model import TopicModel

    if vae is None or isinstance(vae, TopicModel):
        return vae
    if not isinstance(vae, str | os.PathLike):
        raise TadError(f"`vae=` is the result of `vae_train` or its folder, not {vae!r:.60}.")
    with file_errors():
        return TopicModel.load(os.fspath(vae))


def as_list(values: Any) -> list[Any]:
    """Where an option may be repeated, one value will do."""
    return list(values) if isinstance(values, list | tuple | set) else [values]


def as_settings(chosen: dict[str, Any]) -> Settings:
    from tadcli.models.settings import ALL, PRESETS, Settings

    known = [*vars(Settings()), "preset"]
    if unknown := [name for name in chosen if name not in known]:
        raise TadError(f"There is no option `{unknown[0]}=`. The settings are {', '.join(known)}.")
    if chosen.get("preset") not in (None, *PRESETS):
        raise TadError(f"`preset=` is one of {', '.join(PRESETS)}, not {chosen['preset']!r}.")
    chosen = {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in chosen.items()}
    check_numbers(**{name: v for name, v in chosen.items() if (name, v) != ("layers", "all")})
    rate = chosen.get("learning_rate")
    if rate is not None and not (isinstance(rate, Real) and float(rate) > 0):
        raise TadError(f"`learning_rate=` is a number above 0, not {rate!r}.")
    if chosen.get("layers") == "all":
        chosen["layers"] = ALL
    return Settings.of(**chosen)


def check_numbers(**options: Any) -> None:
    for name, value in options.items():
        least = _WHOLE_NUMBERS.get(name)
        if least is None or value is None:
            continue
        if not isinstance(value, Integral) or int(value) < least:
            raise TadError(f"`{name}=` is a whole number of at least {least}, not {value!r}.")


def check_shares(**options: Any) -> None:
    for name, value in options.items():
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise TadError(f"`{name}=` is a number from 0 to 1, not {value!r}.")


@contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TadError(f"{error.filename}: {error.strerror}.") from error
