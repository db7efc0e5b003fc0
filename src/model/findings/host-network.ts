import type { FindingDefinitions } from './definition.ts';

export const hostNetworkFindings = {
  'port-in-use': {
    title: 'A required port is in use',
    explanation: 'The finding names the process that listens on it.',
    fix: 'Stop that program. If it is left over from an earlier cluster, run `nodeboot reset`.',
    symptoms: [
      '[ERROR Port-6443]',
      '[ERROR Port-10250]',
      '[ERROR Port-2379]',
      'Port 6443 is in use',
      'Port 10250 is in use',
    ],
  },
  'firewalld-active': {
    title: 'firewalld blocks ports that nodes need',
    explanation: "The zone of the node's network does not open the ports that nodes use to reach each other.",
    fix: 'Open the ports that the finding names, and those of the CNI add-on.',
    symptoms: ['firewalld is active'],
  },
  'ufw-active': {
    title: "ufw blocks ports that nodes need, or pods' traffic",
    explanation: 'By default it drops incoming and routed traffic.',
    fix: 'Open the ports that the finding names and those of the CNI add-on, and allow routing for the pod range.',
    symptoms: ['[UFW BLOCK]'],
  },
  'address-link-local': {
    title: "The node's address is link-local",
    explanation: 'Link-local addresses are not routed, and Kubernetes rejects them for nodes and endpoints.',
    fix: 'Give the host a routable address, and select it with `--node-ip`.',
    symptoms: ['unable to select an IP from default routes'],
  },
  'address-not-local': {
    title: "The node's address is not on this host",
    explanation:
      'It is a placeholder or a public address behind NAT, or it has changed. etcd and the kubelet need a local address.',
    fix: 'Use a local address. Put a public one in `controlPlaneEndpoint` or `certSANs`.',
    symptoms: ['bind: cannot assign requested address', "not found in the host's network interfaces"],
  },
  'address-ambiguous': {
    title: 'The host has several addresses, and none was selected',
    explanation: 'The default route decides, which is wrong under Vagrant or with a separate cluster network.',
    fix: 'Set both with `--node-ip`.',
    symptoms: ['dial tcp 10.0.2.15'],
  },
  'no-default-route': {
    title: 'There is no route to the Service range',
    explanation: "kube-proxy's rules apply only to packets for which the kernel has a route.",
    fix: 'Add a default route, or a route to the Service range through any interface.',
    symptoms: ['no default routes found in'],
  },
  'range-overlaps-network': {
    title: "A cluster range overlaps the host's network",
    explanation: 'Machines in that range can become unreachable once the pod network or kube-proxy is running.',
    fix: 'Choose unused ranges before you run `init`.',
  },
  'proxy-captures-cluster': {
    title: 'Cluster traffic would go through a proxy',
    explanation:
      "The node's `NO_PROXY` does not cover the cluster. `init` and `join` complete the list, but a join keeps the proxy for an API endpoint that it reached through it.",
    fix: 'Export the `NO_PROXY` in the finding before you join. On a node that is set up, run `reconfigure --update-proxy`.',
    symptoms: ['[WARNING HTTPProxy]', '[WARNING HTTPProxyCIDR]'],
  },
  'hostname-unresolved': {
    title: "The node's name does not resolve",
    explanation: 'Most clusters still work, but nothing can reach the node by name.',
    fix: 'Add the name to /etc/hosts or to DNS.',
    symptoms: ['[WARNING Hostname]'],
  },
  'resolv-conf-missing': {
    title: 'The resolv.conf for pods does not exist',
    explanation: 'The kubelet reads it to start any pod, including static pods.',
    fix: 'Create the file, or correct `resolvConf`.',
    symptoms: ['open /run/systemd/resolve/resolv.conf: no such file or directory'],
  },
  'resolv-conf-loop': {
    title: 'Pods would inherit a loopback DNS server',
    explanation: 'CoreDNS would forward queries to itself, detect the loop and exit.',
    fix: 'Point `resolvConf` at a file that lists the upstream servers.',
    symptoms: ['[FATAL] plugin/loop', 'CrashLoopBackOff'],
  },
  'resolv-conf-empty': {
    title: 'Pods would inherit no DNS server',
    explanation: 'CoreDNS forwards queries to the servers in this file, and exits if there is none.',
    fix: 'Add a `nameserver` line, or point `resolvConf` at a file that has one.',
    symptoms: ['plugin/forward: no nameservers found'],
  },
} satisfies FindingDefinitions;
