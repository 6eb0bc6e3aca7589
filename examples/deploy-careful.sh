#!/bin/sh
# The same, but after a failed request it looks the command up by name. It never sends it twice.
name="migrate-$$"
ask() { curl -fsS --max-time 60 "$@"; }

reply=$(ask "$MISFIRE_SANDBOX_URL/process" \
  -d '{"command": "./migrate.sh", "name": "'"$name"'", "waitForCompletion": true}') || reply=
for _ in 1 2 3 4 5; do
  case $reply in
    # After an upgrade of the server, a command that failed is "completed" too.
    *'"status":"completed"'*'"exitCode":0,'*) echo "migrated" && exit 0 ;;
  esac
  sleep 1
  reply=$(ask "$MISFIRE_SANDBOX_URL/process/$name") || reply=
done
echo "the migration failed, or its outcome is unknown" >&2
exit 1
