"""The file that `tadcli suggest` wrote, after a person has filled in its labels."""

from pathlib import Path

from tadcli.errors import TadError
from tadcli.records.record import Record
from tadcli.sources.collect import read_posts
from tadcli.sources.layout import Layout
from tadcli.sources.post import Tally


def read_labels(path: str | Path) -> list[Record]:
    """`text`, `label` and, if it is still exact, `id` of each row that has a label."""
    tally = Tally()
    layout = Layout(text="text", label="label", time="", tweet_ids=False)
    labelled = [
        ({"id": post.id} if post.id and not post.rounded_id else {})
        | {"text": post.text, "label": post.label}
        for posts in read_posts([path], layout, tally, ids_only=True)
        for post in posts
        if post.label is not None
    ]
    if tally.dropped:
        raise TadError(f"{path} has damaged rows, which may hold labels. Mend them and try again.")
    if blank := next((row for row in labelled if not row["text"].strip()), None):
        raise TadError(f"{path}: the labelled row {blank} has lost its text. Put it back.")
    return labelled
