#!/bin/sh
## usage: FILE HOLDER. Prints the holder of a lock that is taken.
. ./remote-hold.sh

exec 9>>"$1"
## A run that was just killed is still letting go.
flock -n 9 || { sleep 1 && flock -n 9; } || { cat "$1" && exit 75; }
echo "$2" >"$1"
hold
