"""The paper's hashtag task (section 4.1): tell a post's tag from the rest of its text."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tadcli.progress import log
from tadcli.records.files import Spool
from tadcli.records.record import Record
from tadcli.sources.post import Tally
from tadcli.sources.rules import Repeats
from tadcli.text.hashtags import hashtags, without_hashtags


def build_hashtag_task(records: Iterable[Record], size: int, tally: Tally) -> Iterator[Record]:
    """Posts with exactly one of the `size` commonest tags: that tag moves from text to label."""
    counts: Counter[str] = Counter()

    def count_tags() -> Iterator[Record]:
        for record in records:
            if tags := hashtags(record["text"]):
                counts.update(tags)
                yield {"record": record, "tags": list(tags)}
            else:
                tally.dropped["without a top hashtag"] += 1

    spool = Spool(count_tags())
    top = set(sorted(counts, key=lambda tag: (-counts[tag], tag))[:size])
    if len(top) < size:
        log.warning(f"The posts hold only {len(top)} different hashtags.")
    repeats = Repeats()
    for entry in spool:
        labels = top.intersection(entry["tags"])
        if len(labels) != 1:
            tally.dropped["with several top hashtags" if labels else "without a top hashtag"] += 1
            continue
        text = without_hashtags(entry["record"]["text"], top)
        if not text:
            tally.dropped["without text"] += 1
        elif not repeats.add(text):
            tally.dropped["repeated"] += 1
        else:
            yield entry["record"] | {"text": text, "label": labels.pop()}
