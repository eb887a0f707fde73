#!/usr/bin/env bash
# What drifted, what it cost, and what adapting wins back. `make demo` runs this.
# Usage: [ENCODER=linear] tour.sh POSTS.jsonl
set -euo pipefail

tadcli slice --ratio 0.4 "$1" -o sliced.jsonl
tadcli overlap sliced.jsonl -o overlap.jsonl
tadcli topics --topics 12 sliced.jsonl -o topics.jsonl

tadcli train ${ENCODER:+--encoder "$ENCODER"} --save base sliced.jsonl -o before.jsonl
tadcli adapt --model base --save adapted sliced.jsonl -o after.jsonl
tadcli eval before.jsonl after.jsonl

tail -n 3 sliced.jsonl | tadcli explain --model base --model adapted -o cases.jsonl
tadcli eval before.jsonl after.jsonl |
  tadcli report - overlap.jsonl topics.jsonl cases.jsonl -o report.html
echo "Open $PWD/report.html for the charts."
