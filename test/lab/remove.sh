#!/bin/bash
# usage: remove.sh LAB_DIR [HOST]
# Removes a lab, or one host of it, whatever state it was left in. Everything is found by the lab's name.
set -u
shopt -s nullglob
lab=${1:?} id=${1##*/} hosts=${2:-*}
[[ $id == nbl-* ]] || { echo "$lab is not a lab" >&2; exit 1; }

remove_host() {
  local dir=$1 name=${1##*/}
  bash "$(dirname "$0")/halt.sh" "$id" "$name"
  ip -n "$id-$name" link del eth0 2>/dev/null
  ip netns del "$id-$name" 2>/dev/null
  umount --lazy "$dir/rootfs" 2>/dev/null
  rm -rf --one-file-system "$dir"
}

for dir in "$lab"/hosts/$hosts; do remove_host "$dir" & done
wait
find /sys/fs/cgroup -type d -name "$id-$hosts" -prune -exec find {} -depth -type d -delete \; 2>/dev/null
[[ -n ${2:-} ]] || rm -rf --one-file-system "/run/$id" "$lab"
