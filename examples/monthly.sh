#!/usr/bin/env bash
# A job for cron: check the model on a month of new posts, and adapt it if it seems to have dropped.
# Usage: [FLOOR=0.7] monthly.sh MODEL HISTORY.jsonl EXPORT FOLDER
# Leaves a report and posts to label in FOLDER, and FOLDER/model if it adapted.
set -euo pipefail
model=$1 history=$2 export=$3 month=$4
mkdir -p "$month"

tadcli collect --label "" --no-duplicates "$export" -o "$month/posts.jsonl"

status=0
tadcli predict --model "$model" "$month/posts.jsonl" |
  tadcli eval --every month --fail-under "${FLOOR:-0.7}" -o "$month/scores.jsonl" || status=$?
if [ $status = 3 ]; then
  tadcli adapt --model "$model" --save "$month/model" "$history" "$month/posts.jsonl" -o /dev/null
  model=$month/model
elif [ $status != 0 ]; then
  exit $status
fi

# Once its labels are filled in, give this file to `tadcli adapt --labels`.
tadcli suggest --model "$model" -n 100 "$month/posts.jsonl" -o "$month/to-label.csv"

tadcli slice --slices 1 "$history" "$month/posts.jsonl" | tadcli overlap |
  tadcli report "$month/scores.jsonl" - -o "$month/report.html"
