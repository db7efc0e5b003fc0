#!/bin/sh
## A timer for inits that have none. A shell acts on a signal during `wait`, but not during a command.
# Written by nodeboot. Runs @NAME@ again and again.
trap 'kill $! && wait $!; exit' TERM
while :; do
  @COMMAND@ &
  wait $!
  sleep @PAUSE@ &
  wait $!
done
