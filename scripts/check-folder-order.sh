#!/usr/bin/env bash
# Fails if a folder includes a header of one that comes after it (docs/architecture.md).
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
exit "$status"
