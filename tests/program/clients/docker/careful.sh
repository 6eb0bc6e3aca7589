#!/bin/sh
# Runs a migration in a container: one name for all attempts, a look before any second start, and
# the log read only after the exit code.
set -e
docker() { timeout 60 docker "$@"; }
retry() {
  for pause in 1 2 4 8; do
    answer=$("$@") && return
    sleep "$pause"
  done
  return 1
}
state() { docker inspect --type container -f '{{.State.Status}}' job; }
create() { docker create --name job busybox ./migrate.sh || state; }
start() { now=$(state) && { [ "$now" != created ] || docker start job; }; }

retry create
trap 'retry docker rm -f job' EXIT
retry start
retry docker wait job
[ "$answer" = 0 ]
retry docker logs job
log=$answer
trap - EXIT
retry docker rm job
echo "$log"
