#!/usr/bin/env bash
# An example for CI: converts a model, quantizes it, validates every file and writes checksums.
#
#   scripts/pipeline.sh MODEL FOLDER [TYPE,TYPE...] [QUANTIZE OPTIONS...]
#
# MODEL is a checkpoint's folder or hf://org/model. The types default to Q4_K_M,Q8_0. FOLDER gets
# what `publish` makes, with the unquantized file, and SHA256SUMS only if all passed.
# INGOT_PROGRAMS is what precedes the programs' names: by default bin/ beside this script's folder,
# or else "ingot-".
set -euo pipefail

if (($# < 2)); then
    echo "usage: $0 MODEL FOLDER [TYPE,TYPE...] [QUANTIZE OPTIONS...]" >&2
    exit 2
fi

programs=$(dirname "$0")/../bin/
if [[ ! -x ${programs}publish ]]; then
    programs=ingot-
fi

types=${3:-Q4_K_M,Q8_0}
if [[ ${types^^} != *F16* ]]; then
    types=auto,$types
fi

# A CI job must not find an earlier run's verdict.
rm -f -- "${2:?}/SHA256SUMS" "$2/report.html" "$2/report.xml"
exec "${INGOT_PROGRAMS-$programs}publish" --outdir "$2" --outtype "$types" "${@:4}" -- "$1"
