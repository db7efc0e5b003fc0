#!/bin/sh
## usage: LOCK SECRET HAS_CERTIFICATES KUBECTL... Deletes a run's token and uploaded certificates when the run ends.
. ./remote-hold.sh

lock=$1 secret=$2 has_certificates=$3
shift 3
trap '' HUP PIPE
hold
## An init that outlives the run has yet to create them.
flock "$lock" true
[ -e /etc/kubernetes/admin.conf ] || exit 0
if [ "$has_certificates" = true ]; then
  owner=$("$@" get secret kubeadm-certs --ignore-not-found -o 'jsonpath={.metadata.ownerReferences[0].name}') || exit
  secret="$secret kubeadm-certs $owner"
fi
# shellcheck disable=SC2086 # Names of Secrets, which have no spaces.
"$@" delete secret --ignore-not-found --wait=false $secret >/dev/null
