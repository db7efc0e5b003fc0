// More faults. Preflight is told to let most of them pass, so that the watch alone has to find them.
import { availableParallelism } from 'node:os';
import { extraArgs, USERS_LINE } from './common.ts';
import type { Fault } from './fault.ts';

const OVERCOMMIT = '/proc/sys/vm/overcommit_memory';

const faults: Fault[] = [
  {
    name: 'kube-proxy-exits',
    what: 'kube-proxy rejects a value, while the control plane works',
    config: { proxy: { iptables: { masqueradeBit: 99 } } },
    cause: /kube-proxy.*keeps exiting.*MasqueradeBit/i,
    remedy: /logs/,
  },
  {
    name: 'anonymous-auth-off',
    what: "the API server works, but turns the kubelet's probes away",
    config: { cluster: { apiServer: extraArgs('anonymous-auth', 'false') } },
    cause: /401/,
    remedy: USERS_LINE,
  },
  {
    name: 'address-of-another-node',
    what: "etcd's extraArgs hold another node's address",
    init: 'runit',
    config: { cluster: { etcd: { local: extraArgs('listen-peer-urls', 'https://10.77.0.98:2380') } } },
    cause: /^etcd .*10\.77\.0\.98.*cannot assign requested address/,
    remedy: USERS_LINE,
  },
  {
    name: 'cgroup-runtime-systemd',
    what: 'the runtime uses the systemd cgroup driver and the kubelet does not',
    config: { kubelet: { cgroupDriver: 'cgroupfs' } },
    cause: /expected cgroupsPath to be of format/,
    remedy: /set the kubelet's and the runtime's to systemd/,
  },
  {
    name: 'resolv-conf-missing',
    what: 'resolvConf names a file that this host lacks',
    init: 's6',
    config: { kubelet: { resolvConf: '/run/elsewhere/resolv.conf' } },
    cause: /\/run\/elsewhere\/resolv\.conf: no such file/,
    remedy: USERS_LINE,
  },
  {
    name: 'kernel-flag',
    what: 'a sysctl, as this host sees it, is not what the kubelet insists on',
    init: 'sysv',
    script: `echo 0 >/run/overcommit; mount --bind /run/overcommit ${OVERCOMMIT}`,
    config: { kubelet: { protectKernelDefaults: true } },
    undo: `umount ${OVERCOMMIT}`,
    cause: /invalid kernel flag: vm\/overcommit_memory/,
    remedy: /Set the sysctl vm\.overcommit_memory/,
  },
  {
    name: 'hostname-override',
    what: '/etc/default/kubelet gives the node another name',
    script: `echo KUBELET_EXTRA_ARGS=--hostname-override=other-name >/etc/default/kubelet`,
    undo: 'rm /etc/default/kubelet',
    cause: /other-name/,
    remedy: /\/etc\/default\/kubelet/,
  },
  {
    name: 'etcd-disk-full',
    what: "there is no room in etcd's data directory",
    init: 'openrc',
    script: 'mkdir -p /var/lib/etcd; mount -t tmpfs -o size=1m,mode=700 tmpfs /var/lib/etcd',
    undo: 'mount -o remount,size=512m /var/lib/etcd',
    cause: /^etcd .*no space left on device/,
    remedy: /Free up disk space/,
  },
  {
    name: 'too-small',
    what: 'the reservations leave too little CPU for the control plane',
    config: { kubelet: { systemReserved: { cpu: `${availableParallelism() * 1000 - 150}m` } } },
    cause: /not admitted.*cpu/,
    remedy: /Lower the pod's requests or the kubelet's reservations/,
  },
  {
    name: 'kubelet-not-wired',
    what: 'the kubelet looks for manifests in another directory',
    script: 'mkdir /etc/kubelet.d; echo KUBELET_EXTRA_ARGS=--pod-manifest-path=/etc/kubelet.d >/etc/default/kubelet',
    undo: 'rm /etc/default/kubelet',
    cause: /\/etc\/kubelet\.d/,
    remedy: /\/etc\/default\/kubelet/,
  },
  {
    name: 'join-through-proxy',
    what: 'NO_PROXY misses the API server, and the proxy is down',
    join: {},
    environment: { HTTPS_PROXY: 'http://10.77.0.1:3128' },
    cause: /proxy http:\/\/10\.77\.0\.1:3128/,
    remedy: /NO_PROXY/,
    transient: true,
  },
];

/** Nothing fails during the join, so only preflight can find it. */
const oldBridge: Fault = {
  name: 'join-bridge-keeps-old-range',
  what: 'cni0 still has an address from the pod range that the host had before',
  join: {},
  script: 'ip link add cni0 type bridge; ip addr add 10.244.200.1/24 dev cni0; ip link set cni0 up',
  undo: 'ip link delete cni0',
  cause: /cni0 .*10\.244\.200\.0\/24, left from/,
  remedy: /ip link delete cni0/,
};

/** Flannel's file names no range, so this shows only once the Node has one. */
const oldFlannelBridge: Fault = {
  ...oldBridge,
  name: 'join-flannel-keeps-old-range',
  what: 'the same under Flannel',
  script: `${oldBridge.script}; cp /usr/lib/cni/loopback /usr/lib/cni/flannel
    echo '{"cniVersion":"1.0.0","name":"cbr0","plugins":[{"type":"flannel"}]}' >/etc/cni/net.d/05-flannel.conflist`,
  undo: `${oldBridge.undo}; rm /etc/cni/net.d/05-flannel.conflist`,
};

const noRoute: Fault = {
  name: 'join-no-default-route',
  what: 'the host has no route beyond its own network',
  join: {},
  script: 'ip route delete default',
  undo: 'ip route add 10.96.0.0/12 dev eth0',
  cause: /no route to the Service range 10\.96\.0\.0\/12/,
  remedy: /ip route add 10\.96\.0\.0\/12 dev eth0/,
};

export const rarerFaults = [
  ...faults.map((fault) => ({ ...fault, pastPreflight: true })),
  oldBridge,
  oldFlannelBridge,
  noRoute,
];
