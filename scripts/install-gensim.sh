#!/usr/bin/env bash
# Build gensim, which the LSTM needs, and install it. It needs a C++ compiler.
#
# gensim 4.4.0 has no wheel for Python 3.14, and the C files in its source release are too old for it.
# Usage: scripts/install-gensim.sh [PYTHON]
set -euo pipefail
python=${1:-python}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$python" -m pip download --quiet --no-deps --no-binary gensim --dest "$work" gensim==4.4.0
tar -xzf "$work"/gensim-*.tar.gz --directory "$work" --strip-components 1

# Without these files, the build generates them again with a current Cython.
find "$work/gensim" \( -name '*.c' -o -name '*.cpp' \) -delete

# The release lacks the Cython source of its Levenshtein index, so that is left out.
sed -i.old '/fastss/d' "$work/setup.py"
sed -i.old '/LevenshteinSimilarityIndex/d' "$work/gensim/similarities/__init__.py"

"$python" -m pip install --quiet "$work"
