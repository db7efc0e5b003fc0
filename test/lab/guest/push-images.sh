#!/bin/sh -e
# usage: push-images.sh REGISTRY ARCHIVE... Pushes each under its last name: coredns/coredns becomes coredns.
# With KEEP_PATHS, it stays coredns/coredns.
registry=$1
shift
cd "$(mktemp -d -p /var/tmp)"

# Uploads a file and prints its descriptor.
upload() {
  digest=sha256:$(sha256sum "$1" | cut -d' ' -f1)
  location=$(curl -fsS -X POST -o /dev/null -w '%header{location}' "$repository/blobs/uploads/")
  curl -fsS -T "$1" "$location&digest=$digest"
  printf '{"mediaType":"application/vnd.oci.image.%s","digest":"%s","size":%s}' "$2" "$digest" "$(stat -c %s "$1")"
}

for archive; do
  tar -xf "$archive"
  name=$(sed -n 's|.*"[^/"]*/\([^"]*:[^"]*\)".*|\1|p' manifest.json)
  [ -n "$KEEP_PATHS" ] || name=${name##*/}
  repository=http://$registry/v2/${name%:*}
  config=$(upload config.json config.v1+json)
  if [ -e layer.tar.gz ]; then layer=$(upload layer.tar.gz layer.v1.tar+gzip); else layer=$(upload layer.tar layer.v1.tar); fi
  rm layer.tar*
  if grep -q top.tar manifest.json; then layer=$layer,$(upload top.tar layer.v1.tar); fi
  type=application/vnd.oci.image.manifest.v1+json
  curl -fsS -X PUT -H "Content-Type: $type" "$repository/manifests/${name#*:}" \
    -d "{\"schemaVersion\":2,\"mediaType\":\"$type\",\"config\":$config,\"layers\":[$layer]}"
done
