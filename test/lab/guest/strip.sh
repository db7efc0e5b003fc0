#!/bin/sh -e
# Runs on a host's disk before its first boot, and removes the runtime, the CNI plugins and all that starts them.
rm -rf /usr/bin/containerd* /usr/bin/ctr /usr/bin/runc /usr/sbin/runc /usr/lib/cni /etc/containerd /etc/cni \
  /etc/init.d/containerd /etc/rc?.d/*containerd /etc/runlevels/*/containerd /etc/sv/containerd /etc/service/containerd \
  /etc/s6/services/containerd /usr/lib/systemd/system/containerd.service /etc/systemd/system/containerd.service.d \
  /etc/systemd/system/*/containerd.service
[ ! -e /etc/inittab ] || sed -i /containerd/d /etc/inittab

# A real s6 host has other services, which show where definitions are kept.
if [ -d /etc/s6/services ]; then
  mkdir /etc/s6/services/idle
  printf '#!/bin/sh\nexec sleep infinity\n' >/etc/s6/services/idle/run
  chmod +x /etc/s6/services/idle/run
fi
