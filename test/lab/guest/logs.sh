# shellcheck shell=sh
# Prints what helps to understand a failed test.
section() { printf '\n--- %s: %s\n' "$(cat /etc/hostname)" "$1"; }
last() { tail -n "$1" | cut -c 1-300; }

if [ -d /run/systemd/system ]; then
  section kubelet
  journalctl -q -o cat -u kubelet | last 20
  section containerd
  journalctl -q -o cat -u containerd | grep -v level=info | last 5
fi
for log in /var/log/kubelet.log /var/log/kubelet/kubelet.log /var/log/kubelet/current; do
  [ ! -f "$log" ] || { section "$log"; last 20 <"$log"; }
done
[ ! -f /var/log/containerd.log ] || { section containerd; grep -v level=info /var/log/containerd.log | last 5; }
for log in /var/log/pods/*/*/*.log; do
  [ ! -f "$log" ] || { section "$log"; last 3 <"$log"; }
done
if [ -f /etc/kubernetes/admin.conf ]; then
  section cluster
  timeout 10 kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes,pods -A -o wide 2>&1 | last 40
fi
