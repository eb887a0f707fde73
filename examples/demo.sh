#!/usr/bin/env bash
# The monthly loop on synthetic posts, with each command shown as it runs. `make demo` runs this.
# Usage: demo.sh
set -euo pipefail
examples=$(dirname "$0")

heading='' command='' plain=''
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ]; then
  heading=$'\e[1;33m' command=$'\e[1;36m' plain=$'\e[0m'
fi
step() { printf '\n%s%s%s\n' "$heading" "$1" "$plain"; }
pause() { if [ -t 1 ]; then sleep 3; fi; } # time to read a verdict
run() {
  printf '%s$ %s%s\n' "$command" "$*" "$plain"
  "$@"
}
fill_in() {
  python "$examples/fill_sheet.py" "$1" year.jsonl
  echo "In this demo, a script copies in the true labels."
}

rm -f demo.log september.csv october.csv
python "$examples/invent_posts.py" 4800 >year.jsonl
part() { tadcli collect year.jsonl --since "$2" --until "$3" "${@:4}" -o "$1.jsonl" 2>>demo.log; }
part history 2025-01-01 2025-04-01
part april 2025-04-01 2025-05-01
part september 2025-09-01 2025-10-01 --label ""
part october 2025-10-01 2025-11-01 --label ""

echo "These are synthetic posts about a city's transport: complaints, praise and questions."
echo "Their wording changes over the year. Only those up to April come with labels."

step "1. In spring, train a classifier and try it on April."
run tadcli train --encoder linear --save spring history.jsonl -o /dev/null
run tadcli predict --model spring april.jsonl -o april-spring.jsonl

step "2. In September, is it still right? Draw 100 posts to label."
run tadcli predict --model spring september.jsonl -o september-spring.jsonl
run tadcli suggest --model spring -n 100 september.jsonl -o september.csv
fill_in september.csv

step "3. The sheet measures the model on the whole month."
run tadcli eval april-spring.jsonl september-spring.jsonl --labels september.csv
pause

step "4. It also corrects the count of each class."
run tadcli shares september-spring.jsonl --labels september.csv
pause

step "5. Then it teaches the model."
run tadcli adapt --model spring --labels september.csv --save autumn history.jsonl september.jsonl -o /dev/null

step "6. In October, a new sheet shows what that gained."
run tadcli predict --model spring october.jsonl -o october-spring.jsonl
run tadcli predict --model autumn october.jsonl -o october-autumn.jsonl
run tadcli suggest --model autumn -n 100 october.jsonl -o october.csv
fill_in october.csv
run tadcli eval october-spring.jsonl october-autumn.jsonl --labels october.csv

{
  tadcli eval {april,september,october}-spring.jsonl october-autumn.jsonl \
    --labels september.csv --labels october.csv
  tadcli shares {april,september}-spring.jsonl --labels september.csv
  tadcli overlap --every quarter year.jsonl
} 2>>demo.log | tadcli report -o report.html
step "Open $PWD/report.html for the charts, and for the words that changed."
