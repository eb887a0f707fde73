"""Sheets of fresh labels, matched to the posts that they belong to.

A row belongs to the posts that share its post key. Its id matters only where a spreadsheet has
mangled the text, since ids such as row numbers recur from file to file.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.keys import post_key
from tadcli.records.record import Record, label_key, label_of

_LOST_CHARACTER = "?\ufffd"
_SHORTEST_CUT = 30  # letters. Different posts may well share a shorter start


def restore_texts(rows: Sequence[Record], records: Iterable[Record]) -> list[Record]:
    """The rows in their order, each mangled or missing text replaced by that of its post."""
    ids = {str(row["id"]) for row in rows if row.get("id") is not None}
    texts_by_id: dict[str, list[str]] = defaultdict(list)
    for record in records:
        if str(record.get("id")) in ids:
            texts_by_id[str(record["id"])].append(record["text"])
    return [{**row, "text": _restore(row, texts_by_id[str(row.get("id"))])} for row in rows]


def labelled_rows(rows: Iterable[Record]) -> dict[int, Record]:
    """The rows that have a label, by post key. A later row corrects an earlier one."""
    found: dict[int, Record] = {}
    corrections = 0
    for row in rows:
        label = label_of(row)
        if label is None:
            continue
        key = post_key(row["text"])
        if key in found and label_key(label_of(found[key]) or ()) != label_key(label):
            corrections += 1
        found[key] = row
    if corrections:
        log.warning(f"Posts with two different labels: {corrections:,}. The later label counts.")
    return found


def _restore(row: Record, candidates: list[str]) -> str:
    """The row's text as it was written. `candidates` are the posts that have the row's id."""
    text = str(row.get("text") or "")
    if text and post_key(text) in map(post_key, candidates):
        return text
    fitting = {post_key(post): post for post in candidates if not text or _is_mangled(text, post)}
    if len(fitting) == 1:
        return next(iter(fitting.values()))
    unreadable = not text or ("??" in text and not _letters(text))
    if label_of(row) is not None and (fitting or unreadable):
        matches = "several posts" if fitting else "no post"
        raise TadError(
            f"{row.get('sheet', 'The labels')}: the row with id {row.get('id')} has lost its text, "
            f"and its id matches {matches}. Save the sheet as CSV UTF-8, and pass the posts that "
            "`suggest` chose from."
        )
    return text


def _is_mangled(text: str, post: str) -> bool:
    """Whether a spreadsheet could have made the text of the post, by a wrong encoding or a cut."""
    misread = post.encode(errors="replace").decode("cp1252", errors="replace")
    kept, original = _letters(text), _letters(post)
    if not kept:
        utf16_units = len(post.encode("utf-16-le", errors="replace")) // 2
        same_length = len(post.strip()) <= len(text.strip()) <= utf16_units
        return same_length and not _ascii(original)
    if kept == _letters(misread):
        return True
    if len(kept) >= _SHORTEST_CUT and original.startswith(kept):
        return True
    lost = len(original) - len(kept)
    marks = sum(map(text.count, _LOST_CHARACTER))
    return _ascii(kept) == _ascii(original) and set(kept) <= set(original) and 0 <= lost <= marks


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _ascii(text: str) -> str:
    return "".join(filter(str.isascii, text))
