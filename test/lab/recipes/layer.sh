#!/bin/bash
# usage: layer.sh OUT BASE PACKAGES SCRIPT, in mount and PID namespaces of its own.
# OUT becomes the overlay layer that installing PACKAGES and running SCRIPT adds to BASE.
set -euo pipefail
out=$1 base=$2 packages=$3 script=$4 root=$1.scratch/root

mkdir -p "$root" "$out.scratch/work"
mount -t overlay overlay -o "lowerdir=$base,upperdir=$out,workdir=$out.scratch/work" "$root"
mount -t proc proc "$root/proc"
cp --remove-destination /etc/hosts /etc/resolv.conf "$root/etc/"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"

# The base system's package lists serve until Debian moves on.
install="apt-get install -y -qq --no-install-recommends $packages"
[[ -z $packages ]] || DEBIAN_FRONTEND=noninteractive chroot "$root" sh -c "$install || { apt-get update -qq && $install; }"
rm "$root/usr/sbin/policy-rc.d"
chroot "$root" sh -ec "$script"
