#!/usr/bin/env bash
# The paper's protocol, step by step, for one seed. `tadcli study` does the same for several.
# Usage: [ENCODER=vinai/bertweet-base] paper.sh POSTS.jsonl
set -euo pipefail

# Section 4.2: history, three slices of trans-data, and a last slice that stays unseen.
tadcli slice --ratio 0.4 "$1" -o sliced.jsonl

# The supervised baselines. The LSTM needs gensim, from scripts/install-gensim.sh.
tadcli train ${ENCODER:+--encoder "$ENCODER"} --save base sliced.jsonl -o base.jsonl
tadcli train --encoder lstm --save lstm sliced.jsonl -o lstm.jsonl

# Section 3.1: topics across time, and pseudo-labels.
tadcli vae-train --save topics sliced.jsonl -o /dev/null
tadcli pseudolabel base.jsonl -o pseudo.jsonl

tadcli adapt --method vae ${ENCODER:+--encoder "$ENCODER"} --vae topics --save vae sliced.jsonl -o vae.jsonl
tadcli adapt --method pl --model base --save pl pseudo.jsonl -o pl.jsonl
for method in spv jpv; do
  tadcli adapt --method $method --model base --vae topics --save $method pseudo.jsonl -o $method.jsonl
done

# Table 2, with each model compared with the first.
tadcli eval base.jsonl lstm.jsonl vae.jsonl pl.jsonl spv.jsonl jpv.jsonl
