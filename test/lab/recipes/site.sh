#!/bin/bash
# usage: site.sh OUT NAME FOLDER FILE... Packs programs as their makers publish them, with a checksum file beside each.
# FOLDER is the folder in a tar.gz, and empty for a program that is published as it is.
set -euo pipefail
out=$1 name=$2 folder=$3
shift 3

if [[ -z $folder ]]; then
  cp -L "$1" "$out/$name"
else
  mkdir -p "$out.scratch/$folder"
  cp -L "$@" "$out.scratch/$folder/"
  tar -C "$out.scratch" -c "$folder" | gzip -1 >"$out/$name"
fi
cd "$out"
case $name in
  kubelet | kubectl) sha256sum "$name" | head -c 64 >checksum ;;
  *) sha256sum "$name" >checksum ;;
esac
