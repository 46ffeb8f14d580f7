#!/usr/bin/env bash
# Converts a model, quantizes it, validates every file and writes checksums.
#
#   scripts/pipeline.sh MODEL FOLDER [TYPE,TYPE...] [QUANTIZE OPTIONS...]
#
# MODEL is a checkpoint's folder or hf://org/model. The types default to Q4_K_M,Q8_0. FOLDER gets
# the unquantized file, one file a type, report.html, report.xml and, only if all passed, SHA256SUMS.
# INGOT_PROGRAMS is what precedes the programs' names: by default bin/ beside this script's folder,
# or else "ingot-".
set -euo pipefail

if (($# < 2)); then
    echo "usage: $0 MODEL FOLDER [TYPE,TYPE...] [QUANTIZE OPTIONS...]" >&2
    exit 2
fi
model=$1
folder=$2
types=${3:-Q4_K_M,Q8_0}
shift $(($# < 3 ? 2 : 3))

programs=$(dirname "$0")/../bin/
if [[ ! -x ${programs}convert ]]; then
    programs=ingot-
fi
programs=${INGOT_PROGRAMS-$programs}

name=$(basename -- "${model%@*}")
if [[ -d $model ]]; then
    name=$(basename -- "$(cd -- "$model" && pwd)")
fi
source=$name-unquantized.gguf
files=("$source")
IFS=, read -ra type_list <<<"${types^^}"

mkdir -p -- "$folder"
folder=$(cd -- "$folder" && pwd)
rm -f "$folder/SHA256SUMS" "$folder/report.html" "$folder/report.xml"
"${programs}convert" --validate --outfile "$folder/$source" -- "$model"
for type in "${type_list[@]}"; do
    files+=("$name-$type.gguf")
    "${programs}quantize" "$@" "$folder/$source" "$folder/$name-$type.gguf" "$type"
done
"${programs}validate" "${files[@]/#/"$folder"/}" --against "$folder/$source" \
    --html "$folder/report.html" --junit "$folder/report.xml"
cd "$folder"
sha256sum -- "${files[@]}" >SHA256SUMS.partial
mv SHA256SUMS.partial SHA256SUMS
