#!/bin/bash
# usage: images.sh OUT BASE PROGRAMS VERSION ETCD_TAG
# Test hosts reach no registry, so the images are packed here from plain programs, under the upstream names.
set -euo pipefail
out=$1 base=$2 programs=$3 version=$4 etcd_tag=$5
export TMPDIR=$out.scratch
mkdir -p "$TMPDIR"

# pack_image REF DIR ENTRYPOINT...: DIR becomes the one layer of a docker-archive.
pack_image() {
  local ref=$1 dir=$2 work
  shift 2
  work=$(mktemp -d)
  tar -C "$dir" -cf "$work/layer.tar" .
  jq -n --arg id "sha256:$(sha256sum "$work/layer.tar" | cut -d' ' -f1)" --arg arch "$(dpkg --print-architecture)" \
    '{architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$id]},
      config: {Env: ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"], Entrypoint: $ARGS.positional}}' \
    --args -- "$@" >"$work/config.json"
  jq -n --arg ref "$ref" '[{Config: "config.json", RepoTags: [$ref], Layers: ["layer.tar"]}]' >"$work/manifest.json"
  local name=${ref##*/}
  tar -C "$work" -cf "$out/${name%%:*}.tar" manifest.json config.json layer.tar
  rm -rf "$work" "$dir"
}

# stage PATH...: a new folder holding those programs of the base system with their libraries.
stage() {
  local dir file
  dir=$(mktemp -d)
  chmod 755 "$dir"
  mkdir -p "$dir"/{usr/local/bin,tmp}
  for file in "$@" $(chroot "$base" ldd "$@" 2>/dev/null | grep -o '/[^ :]*' | sort -u); do
    mkdir -p "$dir$(dirname "$file")"
    chroot "$base" cat "$file" >"$dir$file"
    chmod 755 "$dir$file"
  done
  echo "$dir"
}

for ref in $(unshare -n "$programs/kubeadm" config images list --kubernetes-version "v$version" 2>/dev/null); do
  name=${ref##*/}
  name=${name%%:*}
  case $name in
    pause)
      echo "$ref" >"$out/pause.ref"
      # "kubeadm upgrade" checks the cluster with a Job that runs this image with -v
      # shellcheck disable=SC2016
      pack_image "$ref" "$(stage /usr/bin/catatonit /usr/bin/busybox)" busybox sh -c '[ "$1" = -v ] || exec /usr/bin/catatonit -P' _
      ;;
    etcd) pack_image "${ref%:*}:$etcd_tag" "$(stage /usr/bin/etcd /usr/bin/etcdctl /usr/bin/etcdutl)" etcd ;;
    coredns) # conda-forge's CoreDNS is older than the cache plugin's "disable" option
      dir=$(stage /usr/bin/true /usr/bin/busybox)
      cp "$programs/$name" "$dir/usr/local/bin/"
      # shellcheck disable=SC2016
      pack_image "$ref" "$dir" busybox sh -c 'busybox grep -vE "^ *(disable |reload)" "$2" | exec coredns -conf stdin' _
      ;;
    kube-proxy)
      # iptables loads "statistic", which needs libm, for any Service with several endpoints
      dir=$(stage /usr/sbin/nft /usr/sbin/conntrack /usr/sbin/xtables-nft-multi \
        "$(chroot "$base" sh -c 'echo /usr/lib/*/xtables/libxt_statistic.so')")
      (cd "$base" && cp -a --parents -t "$dir" usr/lib/*/xtables)
      for tool in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$dir/usr/sbin/$tool"; done
      cp "$programs/$name" "$dir/usr/local/bin/"
      pack_image "$ref" "$dir" "$name"
      ;;
    *)
      dir=$(stage /usr/bin/true) # brings the ELF loader, which these builds need
      cp "$programs/$name" "$dir/usr/local/bin/"
      pack_image "$ref" "$dir" "$name"
      ;;
  esac
done
dir=$(stage /usr/bin/busybox)
for tool in $("$dir/usr/bin/busybox" --list | grep -vx busybox); do ln -s busybox "$dir/usr/bin/$tool"; done
ln -s usr/bin "$dir/bin"
pack_image lab.invalid/busybox:1 "$dir" sh -c 'sleep 1000000'
