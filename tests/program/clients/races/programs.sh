#!/bin/bash
# Three docker CLIs at once, of which the second is started again blindly.
docker exec box ./work 1 >/dev/null &
{ docker exec box ./work 2 || docker exec box ./work 2; } >/dev/null &
docker exec box ./work 3 >/dev/null &
wait
