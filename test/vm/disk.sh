#!/bin/bash
# usage: disk.sh WORK LAYERS CONTAINERD_ROOT, in a mount namespace of its own.
# Makes the machine's two disks in WORK, from the overlay LAYERS and the files in WORK/upper.
set -euo pipefail
work=$1 layers=$2 containerd=$3

mkdir "$work"/{root,work}
mount -t overlay overlay -o "lowerdir=$layers,upperdir=$work/upper,workdir=$work/work" "$work/root"
mkdir -p "$work/root/var/lib/containerd"
mount --bind "$containerd" "$work/root/var/lib/containerd"
cp "$work"/root/boot/vmlinuz-* "$work/kernel"
cp "$work"/root/boot/initrd.img-* "$work/initrd"
mkfs.ext4 -q -d "$work/root" "$work/root.img" 20G

truncate --size 256M "$work/swap.img"
chmod 600 "$work/swap.img"
mkswap -q "$work/swap.img"
