#!/usr/bin/env bash
# Real data: what kind of information a tweet about a disaster gives. Later periods are other
# disasters. CrisisLexT26 is by Olteanu, Vieweg and Castillo (2015), under the MIT licence.
# Usage: [ENCODER=linear] crisislex.sh [FOLDER-OF-THE-REPOSITORY]
set -euo pipefail
repository=${1:-CrisisLex}
[ -d "$repository" ] || git clone --depth 1 https://github.com/sajao/CrisisLex.git "$repository"

# The files have no dates, so collect reads the times from the tweet ids.
tadcli collect "$repository"/data/CrisisLexT26/*/*-tweets_labeled.csv \
  --label "Information Type" --relabel "Not labeled,Not applicable=" --no-duplicates |
  tadcli slice --ratio 0.4 -o crisis.jsonl

tadcli train ${ENCODER:+--encoder "$ENCODER"} --save base crisis.jsonl -o before.jsonl
tadcli adapt --model base --save adapted crisis.jsonl | tadcli eval before.jsonl -
