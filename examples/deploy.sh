#!/bin/sh
# Runs a migration in a sandbox, and tries again if the request fails.
for _ in 1 2 3; do
  reply=$(curl -fsS --max-time 60 "$MISFIRE_SANDBOX_URL/process" \
    -d '{"command": "./migrate.sh", "waitForCompletion": true}') && break
  sleep 1
done
case $reply in
  *'"status":"completed"'*) echo "migrated" ;;
  *) exit 1 ;;
esac
