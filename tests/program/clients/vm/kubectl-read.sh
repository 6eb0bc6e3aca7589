#!/bin/sh
# Reads a history from a pod. With "careful", only its closing line shows that it is whole.
set -e
history=$(timeout 60 kubectl exec db -- ./print-history)
[ "$1" != careful ] || printf '%s\n' "$history" | tail -n 1 | grep -q 'last line 🏁✓$'
printf '%s\n' "$history"
