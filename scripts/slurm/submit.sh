#!/usr/bin/env bash
# Makes a split GGUF as a Slurm job array, one task a file, and then validates the set. If the
# output is calibrated, a first job does that once for all of the tasks.
#
#   submit.sh PARTS SOURCE OUT.gguf TYPE [OPTIONS...]
#
# SOURCE is a checkpoint or a GGUF file. On the Hub, every task reads the commit that it is at now.
# OPTIONS go to convert or quantize. SBATCH_PARTITION and Slurm's other variables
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

# The flags that say how to calibrate are for the one job that does so.
calibration=()
options=()
while (($# > 0)); do
    case $1 in
    --calibrate | --calibration-text | --calibration-tokens | --save-imatrix)
        calibration+=("$1" "${2-}")
        shift
        ;;
    --calibrat*=* | --save-imatrix=*) calibration+=("$1") ;;
    *) options+=("$1") ;;
    esac
    shift || true
done
make_command() {
    if [[ -f $1 || $1 == *.gguf ]]; then
        command=("${programs}quantize" "${options[@]}" "$1" "$output" "$type")
    else
        command=("${programs}convert" "${options[@]}" "$1" --outfile "$output" --outtype "$type")
    fi
}
make_command "$source"
if [[ ${calibration[*]} == *--save-imatrix* ]]; then
    echo "$0: leave out --save-imatrix; the importance is saved as ${output%.gguf}.imatrix.gguf" >&2
    exit 2
fi
# What would fail in every task fails here, before anything waits in a queue.
plan=$("${command[@]}" "${calibration[@]}" --split-count "$parts" --dry-run --quiet --json)
if [[ $plan =~ \"pinned_source\":[[:space:]]*\"([^\"]+)\" ]]; then
    make_command "${BASH_REMATCH[1]}"
fi

mkdir -p -- "$(dirname -- "$output")"
stem=${output%.gguf}
first=$(printf '%s-00001-of-%05d.gguf' "$stem" "$parts")
log=${stem//%/%%}
for_parts=(--calibrate off)
after_calibration=()
if [[ $plan =~ \"calibration\":[[:space:]]*\"quick\" ]]; then
    job=$(sbatch --parsable --job-name ingot-calibrate --output "$log-calibrate.log" "$task" 0 \
        "${command[@]}" "${calibration[@]}" --dry-run --save-imatrix "$stem.imatrix.gguf")
    for_parts=(--imatrix "$stem.imatrix.gguf")
    after_calibration=(--dependency "afterok:${job%%;*}" --kill-on-invalid-dep yes)
fi
array=$(sbatch --parsable --job-name ingot-part --array "1-$parts" --requeue --open-mode append \
    "${after_calibration[@]}" --output "$log-%a.log" \
    "$task" "$parts" "${command[@]}" "${for_parts[@]}" --validate)
array=${array%%;*}
last=$(sbatch --parsable --job-name ingot-validate --dependency "afterok:$array" \
    --kill-on-invalid-dep yes --output "$log-validate.log" "$task" 0 "${programs}validate" "$first")
echo "$array ${last%%;*}"
