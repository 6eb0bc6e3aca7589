#!/bin/sh
# Runs a migration in a container, and retries docker start. With "careful", it looks first.
set -e
docker() { timeout 60 docker "$@"; }

docker create --name job busybox ./migrate.sh >/dev/null
for _ in 1 2 3; do
  docker start job >/dev/null && break
  sleep 2
  if [ "$1" = careful ]; then
    state=$(docker inspect --type container -f '{{.State.Status}}' job)
    [ "$state" = created ] || break
  fi
done
[ "$(docker inspect --type container -f '{{.State.Status}}' job | grep -cE 'running|exited')" = 1 ]
[ "$(docker wait job)" = 0 ]
docker logs job
