"""Sheets that `tadcli suggest` wrote, after a person has filled in their labels."""

import math
import re
import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from tadcli.errors import TadError
from tadcli.progress import log, warnings_only
from tadcli.records.record import Record, clean_label
from tadcli.records.times import BadTime, DayOrder, format_time
from tadcli.sources.formats.files import read_parts
from tadcli.sources.layout import Layout
from tadcli.sources.post import Post, Tally
from tadcli.sources.reader import Reader
from tadcli.sources.typed_labels import read_suggestion, read_typed_labels

_SHEET_NAME = re.compile(
    r".*\.(?:[ct]sv|txt|(?:nd)?jsonl?|xls[xm]?|ods|parquet|zip)(?:\.(?:gz|bz2|xz|zst))?", re.I
)
_HIDDEN_OR_LOCK = (".", "~$")
_OPTIONAL_COLUMNS = ("created_at", "weight", "suggestion")


def read_labels(*paths: str | Path) -> list[Record]:
    """Every row of these sheets, or of the sheets in these folders, blank ones too, in order.

    A row has `text`, `label` (None if blank) and `sheet`, the file's path. It has `id`,
    `created_at`, `weight` and `suggestion` where the sheet holds them intact. In the sheet of a
    multi-label task, labels are lists.
    """
    rows = []
    for path in _find_sheets(paths):
        sheet = _read_sheet(path)
        if any(row["label"] is not None for row in sheet):
            rows += sheet
        else:
            log.info(f"{path} has no labels yet, and is skipped.")
    return rows


def back_up_sheet(path: Path) -> None:
    """Before a new sheet replaces this file, copy it to a free name if it may hold labels."""
    if not path.is_file() or not _may_hold_labels(path):
        return
    names = (path.with_stem(f"{path.stem}.{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    shutil.copy2(path, copy)
    log.warning(f"{path} may hold labels, so it is kept as {copy}.")


def _may_hold_labels(path: Path) -> bool:
    try:
        with warnings_only():
            return any(row["label"] is not None for row in _read_sheet(path))
    except TadError:  # a sheet with one bad cell still holds the rest of the work
        return path.stat().st_size > 0


def _find_sheets(paths: Iterable[str | Path]) -> list[Path]:
    sheets: dict[Path, Path] = {}
    for path in map(Path, paths):
        for file in _list_folder(path) if path.is_dir() else [path]:
            sheets.setdefault(file.resolve(), file)
    return list(sheets.values())


def _list_folder(folder: Path) -> list[Path]:
    sheets = []
    for file in sorted(folder.iterdir()):
        if file.name.startswith(_HIDDEN_OR_LOCK):
            continue
        if file.is_file() and _SHEET_NAME.fullmatch(file.name):
            sheets.append(file)
        else:
            log.info(f"{file} is not a sheet, and is skipped.")
    return sheets


def _read_sheet(path: Path) -> list[Record]:
    tally = Tally()
    # Times are parsed here, as the reader would drop a row whose time a spreadsheet has spoiled.
    layout = Layout(text="text", label="label", time="", tweet_ids=False)
    posts: list[Post] = []
    for part in read_parts(path, layout):
        reader = Reader(
            part.name,
            layout,
            tally,
            part.tabular,
            needs_text=False,
            sheet_columns=_OPTIONAL_COLUMNS,
        )
        for batch in reader.read(part.batches):
            posts += batch
    if tally.dropped:
        raise TadError(f"{path} has damaged rows, which may hold labels. Mend them and try again.")
    rows = [_make_row(post, path) for post in posts if not post.dropped]
    rows = list(filter(_is_post, rows))
    read_typed_labels(rows, path)
    _parse_times(rows, path)
    return rows


def _make_row(post: Post, path: Path) -> Record:
    row: Record = {}
    if post.id and not post.rounded_id:
        row["id"] = post.id
    row |= {"text": post.text, "label": post.label}
    if post.label is not None and not post.text.strip():
        raise TadError(f"{path}: the labelled row {row} has lost its text. Put it back.")
    row["sheet"] = str(path)
    cells = post.kept or {}
    if clean_label(cells.get("created_at")):
        row["created_at"] = cells["created_at"]
    if weight := clean_label(cells.get("weight")):
        row["weight"] = _parse_weight(weight, path)
    suggestion = read_suggestion(cells.get("suggestion"))
    if suggestion is not None:
        row["suggestion"] = suggestion
    return row


def _is_post(row: Record) -> bool:
    """A post whose text is lost has its other cells still, unlike a row of totals."""
    return bool(row["text"].strip()) or "suggestion" in row or "created_at" in row


def _parse_weight(cell: str, path: Path) -> float:
    try:
        weight = float(cell.removeprefix("'").replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 < weight < math.inf:
        raise TadError(
            f'{path}: the weight "{cell:.40}" is not a positive number. '
            "Copy the weight column from the sheet as it was first written."
        )
    return weight


def _parse_times(rows: list[Record], path: Path) -> None:
    """Rewrite each `created_at` as ISO 8601, or remove it if it cannot be read."""
    dated = [row for row in rows if "created_at" in row]
    order = DayOrder(str(path))
    order.settle(row["created_at"] for row in dated)
    unreadable = 0
    for row in dated:
        try:
            row["created_at"] = format_time(order.parse(row["created_at"]))
        except BadTime:
            del row["created_at"]
            unreadable += 1
    if unreadable:
        log.warning(f"{path}: {unreadable:,} times cannot be read. Those rows keep their labels.")
