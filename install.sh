#!/bin/sh
# Installs nodeboot's executable for this host, after checking its checksum.
#   NODEBOOT_URL      where the release's files are, if not where this script was published
#   NODEBOOT_SHA256   the executable's checksum, if not the one that is published beside it
#   NODEBOOT_BIN_DIR  where to install it, if not /usr/local/bin
set -eu
published_at=''

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit 1
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --proto-redir "=https,${1%%:*}" --retry 3 --connect-timeout 20 \
      --speed-limit 1 --speed-time 60 --globoff --output "$2" --url "$1"
  elif command -v wget >/dev/null; then
    wget -q -T 60 -O "$2" -- "$1"
  else
    fail 'This host has neither curl nor wget.'
  fi || fail "Cannot download ${1##*/} from $shown_url."
}

checksum_of() {
  sha256sum <"$1" | cut -d ' ' -f 1
}

# All of it is in a function, so that a download of this script that was cut short does nothing.
main() {
  [ $# -eq 0 ] || fail 'This script takes no arguments. Set NODEBOOT_URL, NODEBOOT_SHA256 or NODEBOOT_BIN_DIR instead.'
  url=${NODEBOOT_URL:-$published_at}
  url=${url%/}
  case $url in
    https://* | http://*) shown_url=$(printf '%s' "$url" | sed 's|//.*@|//***@|') ;;
    *) fail "Set NODEBOOT_URL to the http or https address of a release's files." ;;
  esac
  case $(uname -s)/$(uname -m) in
    Linux/x86_64) name=nodeboot-linux-x64 ;;
    Linux/aarch64) name=nodeboot-linux-arm64 ;;
    *) fail "There is no executable for $(uname -s) on $(uname -m). Install the npm tarball instead." ;;
  esac
  command -v sha256sum >/dev/null || fail 'This host has no sha256sum.'

  directory=${NODEBOOT_BIN_DIR:-/usr/local/bin}
  case $directory in /*) ;; *) directory=$PWD/$directory ;; esac
  target=$directory/nodeboot
  [ ! -d "$target" ] || fail "$target is a directory."
  # Beside the target, so that the last step is one rename, and because /tmp may forbid running programs.
  { (umask 022 && mkdir -p "$directory") && work=$(mktemp -d "$directory/.nodeboot.XXXXXX"); } ||
    fail "Cannot write to $directory. Run this as root, or set NODEBOOT_BIN_DIR."
  trap 'rm -rf "$work"' EXIT
  trap 'exit 130' HUP INT TERM

  if [ -n "${NODEBOOT_SHA256+set}" ]; then
    origin=NODEBOOT_SHA256
    printf '%s\n' "$NODEBOOT_SHA256" >"$work/checksum"
  else
    origin=$name.sha256
    download "$url/$origin" "$work/checksum"
  fi
  expected=$(tr 'A-F\r\t' 'a-f  ' <"$work/checksum" | sed -n '1s/^ *\(sha256:\)\{0,1\}\([0-9a-f]\{64\}\)\( .*\)\{0,1\}$/\2/p')
  [ -n "$expected" ] || fail "$origin does not hold a SHA-256 checksum."
  if [ -x "$target" ] && [ "$(checksum_of "$target")" = "$expected" ]; then
    printf '%s is up to date.\n' "$target"
    return
  fi

  download "$url/$name" "$work/nodeboot"
  actual=$(checksum_of "$work/nodeboot")
  [ "$actual" = "$expected" ] || fail "$name has the checksum $actual, but $origin says $expected. Nothing was installed."
  chmod 755 "$work/nodeboot"
  version=$("$work/nodeboot" version -o short </dev/null) ||
    fail "$name does not run in $directory. It needs a mount without noexec, glibc 2.28 or later and libstdc++; with musl, install the npm tarball."

  if [ -e "$target" ] || [ -L "$target" ]; then
    cp -Pp "$target" "$work/previous"
    mv -f "$work/previous" "$target.previous"
    printf 'Kept the earlier one as %s.\n' "$target.previous"
  fi
  sync "$work/nodeboot"
  mv -f "$work/nodeboot" "$target"
  printf 'Installed nodeboot %s as %s.\n' "$version" "$target"
}

{ main "$@"; }
