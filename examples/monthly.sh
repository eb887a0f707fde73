#!/usr/bin/env bash
# The monthly loop. Run it when a month's export arrives, and again once its sheet is filled in.
# Usage: [FLOOR=0.7] monthly.sh MODEL HISTORY.jsonl EXPORT FOLDER [--new-class NAME]...
#
# MODEL is the first model. Each month has its own FOLDER beside the others, with a name that sorts
# by time, such as months/2025-05. The first run leaves FOLDER/to-label.csv. The second measures the
# live model on it, and makes FOLDER/model, which is live from the next month on. Without enough
# labels to judge by, no model is made.
# The exit status is 3 if the labels put the live model's accuracy under FLOOR.
set -euo pipefail
shopt -s nullglob
first=$1 history=$2 export=$3 name=$(basename "$4") months=$(dirname "$4")
month=$months/$name
sheet=$month/to-label.csv blank=$month/.blank.csv
labels=(--labels "$sheet" "${@:5}")
mkdir -p "$month"

live=$first previous=$first sheets=()
for earlier in "$months"/*/model/model.json; do
  earlier=${earlier%/model/model.json}
  if [[ $earlier < $month ]]; then
    previous=$live live=$earlier/model
    sheets+=(--labels "$earlier/to-label.csv")
  fi
done

tadcli collect --label "" "$export" -o "$month/posts.jsonl"
tadcli predict --model "$live" "$month/posts.jsonl" -o "$month/predicted.jsonl"
if [ ! -e "$sheet" ]; then
  tadcli suggest --model "$live" -n 100 "$month/posts.jsonl" -o "$sheet"
  cp "$sheet" "$blank"  # to tell when it has been filled in
fi

status=0
if ! cmp -s "$sheet" "$blank"; then
  tadcli shares "$month/predicted.jsonl" "${labels[@]}" --every month -o "$month/shares.jsonl"
  tadcli eval "$month/predicted.jsonl" "${labels[@]}" --every month \
    --fail-under "${FLOOR:-0}" -o "$month/scores.jsonl" || status=$?
  [ $status = 0 ] || [ $status = 3 ] || exit $status

  # This sheet is the first that can judge last month's update. If that was a clear loss, go back.
  if [ "$live" != "$previous" ]; then
    verdict=0
    tadcli predict --model "$previous" "$month/posts.jsonl" |
      tadcli eval - "$month/predicted.jsonl" "${labels[@]}" --every month --fail-if-worse \
        -o "$month/comparison.jsonl" || verdict=$?
    [ $verdict = 0 ] || [ $verdict = 3 ] || exit $verdict
    [ $verdict = 0 ] || live=$previous
  fi
  tadcli adapt --model "$live" ${sheets[@]+"${sheets[@]}"} "${labels[@]}" --save "$month/model" \
    "$history" "$month/posts.jsonl" -o /dev/null
else
  tadcli eval "$month/predicted.jsonl" --every month -o "$month/scores.jsonl"
  echo "Fill in the label column of $sheet from the top, and run this again." >&2
fi

tadcli slice --slices 1 "$history" "$month/posts.jsonl" | tadcli overlap |
  tadcli report "$months"/*/scores.jsonl "$months"/*/shares.jsonl - -o "$month/report.html"
exit $status
