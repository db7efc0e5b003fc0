#!/bin/bash
# usage: halt.sh LAB_ID HOST
# Kills all that runs on a host, at once.
set -u
id=${1:?} name=${2:?}

for _ in {1..10}; do
  runc --root "/run/$id" kill "$name" KILL 2>/dev/null
  # The host's own runc freezes a container while it sets its limits. On cgroup v1 a frozen process cannot die.
  find /sys/fs/cgroup/freezer -path "*/$id-$name/*" -name freezer.state 2>/dev/null |
    while read -r state; do echo THAWED 2>/dev/null >"$state"; done
  problem=$(runc --root "/run/$id" delete --force "$name" 2>&1) && exit
  sleep 0.2
done
echo "$problem" >&2
exit 1
