#!/usr/bin/env bash
# Runs a matrix as a Slurm job array, one shard to a task:
#
#     sbatch --array=1-8 scripts/slurm-array.sbatch MATRIX [OPTIONS OF fsbench run...]
#     fsbench summary results/slurm-JOB_ID
#
# fsbench has to be on the PATH, and the working directory shared by the nodes.
#
#SBATCH --job-name=fsbench
#SBATCH --nodes=1
# Another job on the node would disturb the figures.
#SBATCH --exclusive
# Time to unmount and save the results before the time limit.
#SBATCH --signal=B:INT@60
set -euo pipefail

: "${SLURM_ARRAY_TASK_ID:?submit this with sbatch --array=1-N}" "${1:?name a matrix after the script}"
if ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 != SLURM_ARRAY_TASK_COUNT)); then
    echo "the array has gaps, so its tasks cannot be numbered as shards; use --array=1-N" >&2
    exit 2
fi

shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))
run_id=slurm-$SLURM_ARRAY_JOB_ID
folder=results/$run_id/shard-$shard

# A task that Slurm has requeued goes on where it stopped.
if ((${SLURM_RESTART_COUNT:-0} > 0)) && [[ -e $folder/run.json ]]; then
    exec fsbench resume "$folder"
fi
exec fsbench run "$@" --shard "$shard/$SLURM_ARRAY_TASK_COUNT" --run-id "$run_id" --out "$folder"
