#!/bin/sh
## usage: LINK COPIES. What `nodeboot cluster` needs to know before it can run nodeboot on a host. A login script may print lines too.
fact() { echo "nodeboot-fact $1 $2"; }

fact hostname "$(cat /proc/sys/kernel/hostname)"
## Clones of a machine share their ID, and containers their boot.
fact identity "$(cat /proc/sys/kernel/random/boot_id) $(readlink /proc/self/ns/net)"
fact machine "$(uname -m)"
fact node "$(command -v node)"
fact kubectl "$(command -v kubectl)"
if [ -e /lib64/ld-linux-x86-64.so.2 ] || [ -e /lib/ld-linux-aarch64.so.1 ]; then fact glibc yes; fi
if [ -e "$1" ] || [ -L "$1" ]; then fact link "$(readlink "$1" || echo "$1")"; fi
fact copies "$(cd "$2" 2>/dev/null && echo *)"
