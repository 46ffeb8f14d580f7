#!/usr/bin/env bash
# Makes a split GGUF as a Slurm job array, one task a file, and then validates the set.
#
#   submit.sh PARTS SOURCE OUT.gguf TYPE [OPTIONS...]
#
# SOURCE is a checkpoint or a GGUF file; pin a Hub repo as hf://org/model@COMMIT, so that every task
# reads the same one. OPTIONS go to convert or quantize. SBATCH_PARTITION and Slurm's other variables
# choose the resources. INGOT_PROGRAMS is what precedes the programs' names (default "ingot-").
# Prints the ids of the array and of the last job. Logs go beside the output.
set -euo pipefail

if (($# < 4)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 PARTS SOURCE OUT.gguf TYPE [OPTIONS...]" >&2
    exit 2
fi
parts=$1
source=$2
output=$3
type=$4
shift 4
programs=${INGOT_PROGRAMS-ingot-}
task=$(dirname "$0")/task.sh

if [[ -f $source || $source == *.gguf ]]; then
    command=("${programs}quantize" "$@" "$source" "$output" "$type")
else
    command=("${programs}convert" "$@" "$source" --outfile "$output" --outtype "$type")
fi
# What would fail in every task fails here, before anything waits in a queue.
"${command[@]}" --split-count "$parts" --dry-run --quiet >/dev/null

stem=${output%.gguf}
first=$(printf '%s-00001-of-%05d.gguf' "$stem" "$parts")
log=${stem//%/%%}
array=$(sbatch --parsable --job-name ingot-part --array "1-$parts" --requeue --open-mode append \
    --output "$log-%a.log" "$task" "$parts" "${command[@]}" --validate)
array=${array%%;*}
last=$(sbatch --parsable --job-name ingot-validate --dependency "afterok:$array" \
    --kill-on-invalid-dep yes --output "$log-validate.log" "$task" 0 "${programs}validate" "$first")
echo "$array ${last%%;*}"
