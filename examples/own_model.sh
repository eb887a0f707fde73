#!/usr/bin/env bash
# Bring a Hugging Face classifier in, measure it, adapt it, and export the result for serving.
# Usage: own_model.sh MODEL NEW.jsonl [HISTORY.jsonl]
# The first run draws sheet.csv. Fill in its label column, and run the script again.
set -euo pipefail
model=$1 new=$2
shift 2

if [ ! -e sheet.csv ]; then
  tadcli predict --model "$model" "$new" -o predicted.jsonl
  tadcli suggest -n 100 predicted.jsonl -o sheet.csv
  echo "Fill in the label column of sheet.csv, and run this again." >&2
  exit
fi

tadcli eval predicted.jsonl --labels sheet.csv
tadcli adapt --model "$model" --labels sheet.csv --save next "$@" "$new" -o /dev/null
tadcli export --model next --to transformers -o serving "$new"
