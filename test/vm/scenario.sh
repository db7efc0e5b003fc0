# shellcheck shell=bash
# Runs at each boot of the emulated machine, and reports on its serial console.
export KUBECONFIG=/etc/kubernetes/admin.conf
cd /root || exit

check() {
  if eval "$2"; then
    echo "ok: $1 (up $(cut -d. -f1 /proc/uptime) s)"
  else
    echo "FAILED: $1"
    sh /root/logs.sh
    systemctl poweroff --force
    exit 1
  fi
}

swap_is_on() { [[ $(wc -l </proc/swaps) -gt 1 ]]; }
forwards() { [[ $(sysctl -n net.ipv4.ip_forward) == 1 ]]; }
filters_bridges() { [[ $(sysctl -n net.bridge.bridge-nf-call-iptables 2>/dev/null) == 1 ]]; }
eventually() { for _ in {1..60}; do "$@" 2>/dev/null && return; sleep 10; done; "$@"; }

check_mended() {
  check 'swap is off' '! swap_is_on'
  check 'br_netfilter is loaded' filters_bridges
  check 'forwarding is on' forwards
}

first_boot() {
  check 'cgroup v2' '[[ -e /sys/fs/cgroup/cgroup.controllers ]]'
  check 'swap is on' swap_is_on
  check 'br_netfilter is not loaded' '! filters_bridges'
  check 'forwarding is off' '! forwards'
  check 'preflight refuses this host' 'nodeboot init --config cluster.yaml; [[ $? == 2 ]]'
  check 'and has changed nothing' 'swap_is_on && ! filters_bridges && ! forwards'
  check 'init --fix succeeds' 'nodeboot init --config cluster.yaml --fix'
  check_mended
  touch rebooted
  systemctl reboot
}

second_boot() {
  # The Node's status may date from before the reboot; a new pod cannot.
  check 'the API server is back' 'eventually kubectl get --raw /readyz'
  check_mended
  check 'a new pod is accepted' 'eventually kubectl apply --validate=false -f pod.json'
  check 'it is scheduled and runs' 'eventually kubectl wait --for=condition=Ready --timeout=60s -f pod.json'
  check 'it resolves a name' 'eventually kubectl exec after-reboot -- nslookup kubernetes.default.svc.cluster.local'
  kubectl get nodes,pods -A
  echo PASSED
  systemctl poweroff --force
}

if [[ -e rebooted ]]; then second_boot; else first_boot; fi
