#!/usr/bin/env bash
# Fails if a folder includes a header of one that comes after it (docs/architecture.md), or if
# modules include each other in a circle.
set -euo pipefail
cd "$(dirname "$0")/.."

folders=(core remote gguf quantize convert calibrate validate run cli tests)
status=0
for index in "${!folders[@]}"; do
    for later in "${folders[@]:index+1}"; do
        if grep -rsn "^#include \"$later/" "${folders[index]}"; then
            echo "${folders[index]}/ must not include $later/" >&2
            status=1
        fi
    done
done

# A module is NAME.c with NAME.h. Some are parts of one mechanism that call each other, and are left
# out: the family engine's evaluator, which is recursive; the stream; and the back ends, which fall
# back on the CPU's. The public header is no module.
if ! grep -r --include='*.[ch]' --exclude-dir={engine,stream,backends,tests} '^#include "' "${folders[@]}" |
    grep -v -e '"run/ingot.h"' |
    sed -E 's/\.[ch]:#include "/ /; s/\.h".*//' | tsort >/dev/null; then
    echo "those modules include each other; move what both need into a header of its own" >&2
    status=1
fi
exit "$status"
