#!/bin/sh -e
# The first process of a test host: does what a kernel and an initramfs would, then becomes the init.

# The kubelet insists on these values, and they are the whole machine's. Plain files stand in for them.
mkdir -p /run/lab
for pair in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  key=${pair%=*}
  echo "${pair#*=}" >"/run/lab/${key##*/}"
  mount --bind "/run/lab/${key##*/}" "/proc/sys/$key"
done

# The machine's swap is not this host's to turn off.
if [ "$(wc -l </proc/swaps)" -gt 1 ]; then
  head -n 1 /proc/swaps >/run/lab/swaps
  mount --bind /run/lab/swaps /proc/swaps
fi

# Under cgroup v2 only the real root may both hold processes and hand controllers down. systemd sees to that itself.
if [ -e /sys/fs/cgroup/cgroup.controllers ] && [ ! -e /usr/lib/systemd/systemd ]; then
  mkdir /sys/fs/cgroup/init
  echo 1 >/sys/fs/cgroup/init/cgroup.procs
  sed 's/[^ ][^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
fi

if [ -d /etc/s6/services ]; then
  mkdir /run/service
  ln -s /etc/s6/services/* /run/service/
fi
[ -e /etc/lab-private-mounts ] || mount --make-rshared /
exec "$@"
