#!/bin/sh
# Charges once, and prints the receipt. usage: with_openssh.sh mistaken|fixed
on_vm() {
    timeout 5m ssh -n -F "$MISFIRE_SSH_CONFIG" vm "$@"
}

receipt=$(on_vm ./charge)
status=$?
# The mistake: 255 is taken to mean that ssh never got through.
if [ "$1" = mistaken ] && [ "$status" = 255 ]; then
    receipt=$(on_vm ./charge)
    status=$?
fi
[ "$status" = 0 ] && echo "$receipt"
