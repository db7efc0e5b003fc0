#!/bin/sh
# Written by nodeboot. Tells keepalived whether this node's API server is ready for the clients of the virtual address.

# nodeboot is about to restart it.
[ ! -e @RESTART_LOCK@ ] || flock -n -s @RESTART_LOCK@ true || exit 1

ask() {
  curl -q --silent --noproxy '*' --max-time 3 --cacert @CERTIFICATES@/ca.crt --connect-to ::127.0.0.1: \
    --output /dev/null --write-out '%{http_code}' "$@" @URL@
}

status=$(ask)
# Anonymous requests are turned off.
[ "$status" != 401 ] ||
  status=$(ask --cert @CERTIFICATES@/apiserver-kubelet-client.crt --key @CERTIFICATES@/apiserver-kubelet-client.key)
[ "$status" = 200 ]
