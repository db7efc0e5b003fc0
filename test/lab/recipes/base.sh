#!/bin/bash
# usage: base.sh OUT. The Debian system under every test host, with no init.
set -euo pipefail
out=$1

mmdebstrap --quiet --variant=minbase --skip=cleanup/apt/lists \
  --include=containerd,runc,containernetworking-plugins,etcd-server,etcd-client,catatonit,busybox-static \
  --include=iproute2,iptables,nftables,conntrack,kmod,procps,curl,ca-certificates,openssl,mount \
  --include=haproxy,docker-registry \
  trixie "$out"

# These servers are here for their programs; no init is to start them.
for name in etcd haproxy docker-registry; do
  rm -f "$out/etc/init.d/$name" "$out"/etc/rc?.d/*"$name" "$out"/{etc/systemd/system/*,usr/lib/systemd/system}/"$name.service"
done
