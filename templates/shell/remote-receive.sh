#!/bin/sh
## usage: PATH SIZE MODE. Writes standard input to a file, whole or not at all.
set -e
mkdir -p "${1%/*}"
umask 077
part=$1.$$.part
trap 'rm -f "$part"' EXIT
trap exit HUP PIPE TERM
cat >"$part"
[ "$(wc -c <"$part")" -eq "$2" ]
chmod "$3" "$part"
mv -f "$part" "$1"
