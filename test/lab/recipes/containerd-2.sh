#!/bin/bash
# usage: containerd-2.sh OUT BASE. OUT becomes a layer with the programs of Debian unstable's containerd package.
# The package is only unpacked, since installing it would bring unstable's C library too.
set -euo pipefail
out=$1 base=$2 work=$1.scratch

mkdir -p "$work/lists/partial" "$out/usr/bin"
cd "$work"
keyring=$base/usr/share/keyrings/debian-archive-keyring.gpg
sed -n "s|^deb \(\[.*\] \)\?\([^ ]*\) trixie .*|deb [signed-by=$keyring] \2 sid main|p" "$base/etc/apt/sources.list" >sources.list
# The machine's apt, for its proxy or cache, with lists of its own.
apt=(apt-get -qq -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=-
  -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work" -o Dir::State::status=/dev/null)
"${apt[@]}" update
"${apt[@]}" download containerd
dpkg-deb -x ./*.deb package
cp package/usr/bin/{containerd,containerd-shim-runc-v2,ctr} "$out/usr/bin/"
