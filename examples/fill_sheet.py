"""Fill in a sheet from posts whose labels are known, to try the loop without labelling.

Usage: fill_sheet.py SHEET.csv LABELLED.jsonl
"""

import csv
import json
import sys
from pathlib import Path

sheet, labelled = map(Path, sys.argv[1:])

with labelled.open(encoding="utf-8") as lines:
    labels = {str(post["id"]): post.get("label") for post in map(json.loads, lines)}

with sheet.open(encoding="utf-8-sig", newline="") as file:
    rows = list(csv.DictReader(file))

for row in rows:
    label = labels[row["id"].removeprefix("'")]  # which keeps a long id whole in a spreadsheet
    row["label"] = json.dumps(label) if isinstance(label, list) else label

with sheet.open("w", encoding="utf-8-sig", newline="") as file:
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
