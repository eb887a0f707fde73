"""Made-up predictions, and what tadcli says of them."""

from tadcli.study.report.rows import Results
from tadcli.study.report.verdict import verdict


def predicted(right, wrong, slice="t0", **fields):
    return [
        {"id": f"{slice}-{i}", "slice": slice, "label": "ab"[i % 2], "model": "m"}
        | {"prediction": "ab"[(i + (i >= right)) % 2]}
        | fields
        for i in range(right + wrong)
    ]


def on_day(day, right, wrong, **fields):
    return [
        record | {"slice": None, "created_at": day}
        for record in predicted(right, wrong, day, **fields)
    ]


def of(kind, rows):
    return [row for row in rows if row["kind"] == kind]


def findings(rows):
    return verdict(Results(rows))


def claims(rows):
    return [finding.claim for finding in findings(rows)]
