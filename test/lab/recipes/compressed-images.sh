#!/bin/bash
# usage: compressed-images.sh OUT IMAGES
# The same archives with gzipped layers, as public registries serve them.
set -euo pipefail
out=$1 images=$2
mkdir -p "$out.scratch"
cd "$out.scratch"
for archive in "$images"/*.tar; do
  tar -xf "$archive"
  gzip -f layer.tar
  tar -cf "$out/${archive##*/}" manifest.json config.json layer.tar.gz
done
