#!/bin/sh
# Runs a search as a Slurm array and merges its reports. Start it in a folder that the nodes share:
#   slurm-array.sh SHARDS [OPTIONS OF misfire check] -- CLIENT...
set -eu
shards=$1
shift
reports=$(mktemp -d misfire-shards.XXXXXX)

# sbatch fails if a shard has a finding. The merge gives the verdict, and notices a missing shard.
sbatch --wait --array "0-$((shards - 1))" --output "$reports/%a.log" /dev/stdin "$reports" "$@" <<'JOB' || true
#!/bin/sh
reports=$1
shift
exec misfire check --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
  --json "$reports/$SLURM_ARRAY_TASK_ID.json" "$@"
JOB
misfire merge "$reports"/*.json --junit misfire.xml
