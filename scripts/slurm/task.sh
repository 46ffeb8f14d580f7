#!/usr/bin/env bash
# One job of submit.sh: task.sh PARTS COMMAND... With PARTS 0, the command runs as it is.
set -uo pipefail

MOST_RESTARTS=5

parts=$1
shift
if ((parts > 0)); then
    set -- "$@" --part "$SLURM_ARRAY_TASK_ID/$parts"
fi
"$@"
status=$?
# Exit 3 or a signal: the network, the node or its memory failed, and the same command resumes.
if ((status >= 3 && ${SLURM_RESTART_COUNT:-0} < MOST_RESTARTS && parts > 0)); then
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit "$status"
