#!/bin/bash
# usage: import-images.sh OUT BASE IMAGES, in mount, PID and network namespaces of its own.
# OUT becomes a containerd root that holds IMAGES unpacked, so that no host has to import them.
set -euo pipefail
out=$1 base=$2 images=$3 root=$1.scratch/root

mkdir -p "$root" "$out.scratch"/{upper,work}
mount -t overlay overlay -o "lowerdir=$base,upperdir=$out.scratch/upper,workdir=$out.scratch/work" "$root"
mkdir -p "$root"/{images,var/lib/containerd}
mount -t proc proc "$root/proc"
mount --bind "$out" "$root/var/lib/containerd"
mount --bind "$images" "$root/images"
chroot "$root" sh -ec '
  containerd --log-level error &
  until ctr version >/dev/null 2>&1; do kill -0 $!; sleep 0.1; done
  for image in /images/*.tar; do ctr -n k8s.io images import "$image"; done
  kill $!
  wait'
