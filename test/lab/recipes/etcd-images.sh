#!/bin/bash
# usage: etcd-images.sh OUT BASE IMAGE OLDER_TAG NEWER_TAG, in mount and PID namespaces of its own.
# Makes two images from IMAGE, the archive of etcd 3.5: one that runs etcd 3.4, and one that takes the flags of 3.6.
set -euo pipefail
out=$1 base=$2 image=$3 older_tag=$4 newer_tag=$5 scratch=$1.scratch
mkdir -p "$scratch"/{older,newer}/usr/local/bin

# extend_image TAG DIR: IMAGE with DIR as one more layer. /usr/local/bin is first on its PATH.
extend_image() {
  local tag=$1 dir=$2 work=$2.image
  mkdir "$work"
  tar -C "$work" -xf "$image" layer.tar
  tar -C "$dir" -cf "$work/top.tar" .
  tar -xOf "$image" config.json |
    jq --arg id "sha256:$(sha256sum "$work/top.tar" | cut -d' ' -f1)" '.rootfs.diff_ids += [$id]' >"$work/config.json"
  tar -xOf "$image" manifest.json |
    jq --arg tag "$tag" '.[0].Layers += ["top.tar"] | .[0].RepoTags[0] |= sub("[^:]*$"; $tag)' >"$work/manifest.json"
  tar -C "$work" -cf "$out/etcd-$tag.tar" manifest.json config.json layer.tar top.tar
}

mmdebstrap --quiet --variant=extract --include=etcd-server bookworm "$scratch/bookworm"
cp "$scratch/bookworm/usr/bin/etcd" "$scratch/older/usr/local/bin/"
extend_image "$older_tag" "$scratch/older"

cp "$base/usr/bin/busybox" "$scratch/newer/usr/local/bin/"
cat >"$scratch/newer/usr/local/bin/etcd" <<'SH'
#!/usr/local/bin/busybox sh
for flag; do
  shift
  case $flag in
    --feature-gates=InitialCorruptCheck=true) flag=--experimental-initial-corrupt-check=true ;;
    --watch-progress-notify-interval=*) flag=--experimental-${flag#--} ;;
  esac
  set -- "$@" "$flag"
done
exec /usr/bin/etcd "$@"
SH
chmod +x "$scratch/newer/usr/local/bin/etcd"
extend_image "$newer_tag" "$scratch/newer"
