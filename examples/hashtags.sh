#!/usr/bin/env bash
# The paper's hashtag task from raw posts: guess which of the 50 commonest tags was taken out.
# Usage: [ENCODER=linear] hashtags.sh FIRST-DAY-AFTER-HISTORY RAW-FILE...
set -euo pipefail

tadcli collect --hashtags 50 "${@:2}" | tadcli slice --cut "$1" -o hashtags.jsonl
tadcli train ${ENCODER:+--encoder "$ENCODER"} --save base hashtags.jsonl -o before.jsonl
tadcli adapt --model base --save adapted hashtags.jsonl | tadcli eval before.jsonl -
