// Fifteen more public bug reports, picked and rebuilt by a model that had not seen nodeboot's diagnoses.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { expectPodRuns } from '../../lab/cluster.ts';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';
import { apply, container, pod } from '../doctor/support.ts';
import type { Report } from './report.ts';
import { aMinute, either, expectEvent, near } from './support.ts';

const encryptionPath = '/etc/at-rest/config.json';

async function expectDnsStaysUp(cp: Host): Promise<void> {
  await cp.kubectl('-n', 'kube-system', 'rollout', 'status', 'deployment/coredns', '--timeout=60s');
  await sleep(15_000); // CoreDNS can be ready for a moment before it gives up
  const restarts = 'jsonpath={.items[*].status.containerStatuses[*].restartCount}';
  expect(await cp.kubectl('-n', 'kube-system', 'get', 'pods', '-l', 'k8s-app=kube-dns', '-o', restarts)).toMatch(
    /^0( 0)*$/,
  );
}

function deployment(name: string, namespace: string, podFields = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [container(name, 'sleep 1d')], ...podFields } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace },
    spec: { selector: { matchLabels: labels }, template },
  };
}

function encryptionConfig(letter: string): string {
  const keys = [{ name: 'key1', secret: btoa(letter.repeat(32)) }];
  return JSON.stringify({
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources: ['secrets'], providers: [{ aescbc: { keys } }, { identity: {} }] }],
  });
}

/** Answers as Calico's plugin does on a host where calico-node does not run. */
const calicoPlugin = `#!/bin/sh
cat >/dev/null
case $CNI_COMMAND in
  VERSION) echo '{"cniVersion":"1.0.0","supportedVersions":["0.3.0","0.3.1","0.4.0","1.0.0"]}' ;;
  ADD)
    echo '{"code":999,"msg":"stat /var/lib/calico/nodename: no such file or directory: check that the calico/node container is running and has mounted /var/lib/calico/"}'
    exit 1
    ;;
esac
`;

export const secondRound: Report[] = [
  {
    name: 'resolver-on-loopback',
    source: 'https://github.com/kubernetes/kubernetes/issues/71705',
    kind: 'network',
    what: "the host's name server is 127.0.0.1, as with dnsmasq, so CoreDNS forwards to itself and crashes",
    command: 'init',
    cp: { init: 'runit' },
    setUp: ({ cp }) => cp.write('/etc/resolv.conf', 'nameserver 127.0.0.1\n'),
    // CoreDNS's own complaint has the address too, but not where it came from.
    cause: near(/resolv\.?conf|name.?server|resolver|DNS server/, /127\.0\.0\.1|loopback|localhost/),
    warning: true,
    works: ({ cp }) => expectDnsStaysUp(cp),
  },
  {
    name: 'mtu-black-hole',
    source: 'https://github.com/kubernetes/kubeadm/issues/240',
    kind: 'network',
    what: "the network carries smaller packets than the hosts' MTU, so a connection opens and then hangs",
    command: 'join',
    node: { init: 's6', number: 12 },
    setUp: async ({ cp, node, lab: { gateway } }) => {
      // A virtual link lets an offloaded batch of segments through at any size.
      for (const host of [cp, node]) await host.must('ip link set eth0 gso_max_segs 1');
      await gateway.must('ip link set v12 mtu 1400');

      await node.must(`busybox ping -c 1 -W 2 ${cp.address}`);
      const { status, stderr } = await node.sh(`curl -vk -m 4 https://${cp.address}:6443/version`);
      expect(stderr).toMatch(/Client hello/);
      expect(status, stderr).toBe(28);
    },
    cause: either(
      /\bP?MTU\b(?! \d+ qdisc)/,
      near(/\b(large|larger|big|bigger|full.sized?) (packets|frames)/, /drop|lost|through/),
    ),
  },
  {
    name: 'old-plugin-config-wins',
    source: 'https://github.com/k0sproject/k0s/issues/823',
    kind: 'network',
    what: "Calico is gone, but its file is still there and sorts before the present pod network's",
    command: 'doctor on node',
    node: { init: 'openrc' },
    setUp: async ({ cp, node }) => {
      const plugin = {
        type: 'calico',
        datastore_type: 'kubernetes',
        nodename: node.name,
        ipam: { type: 'calico-ipam' },
        policy: { type: 'k8s' },
        kubernetes: { kubeconfig: '/etc/cni/net.d/calico-kubeconfig' },
      };
      for (const name of ['calico', 'calico-ipam']) await node.write(`/usr/lib/cni/${name}`, calicoPlugin, 0o755);
      await node.write(
        '/etc/cni/net.d/10-calico.conflist',
        JSON.stringify({ name: 'k8s-pod-network', cniVersion: '0.3.1', plugins: [plugin] }),
      );
      await apply(cp, pod('web', node.name, { containers: [container('web', 'sleep 1d')] }));
      await expectEvent(cp, 'default', /calico\/nodename/);
    },
    // The plugin's error names Calico, but not that it should no longer be called.
    cause: either(
      /10-calico\.conflist/,
      near(/calico/, /left.?over|left behind|\bstale\b|uninstalled|no longer|not installed|precedence|sorts? /),
    ),
  },

  {
    name: 'etcd-disk-lost-and-found',
    source: 'https://github.com/kubernetes/kubeadm/issues/2127',
    kind: 'storage',
    what: 'etcd has a new disk of its own, whose lost+found makes the folder look used',
    command: 'init',
    cp: { init: 'sysv' },
    setUp: ({ cp }) =>
      cp.must(`
        mkdir -p /var/lib/etcd /srv/etcd-disk
        mkdir -m 700 /srv/etcd-disk/lost+found
        mount --bind /srv/etcd-disk /var/lib/etcd
        [ "$(ls -A /var/lib/etcd)" = lost+found ]`),
    cause: /lost\+found/,
    works: ({ cp }) => expectPodRuns(cp),
  },
  {
    name: 'run-is-full',
    source: 'https://github.com/kubernetes/kubernetes/issues/73208',
    kind: 'storage',
    what: 'logs have filled /run, so the runtime can start no container although the disks have room',
    command: 'join',
    setUp: async ({ node }) => {
      await node.must('mount -o remount,size=64m /run; mkdir -p /run/log');
      const { stderr } = await node.sh('cat /dev/zero >/run/log/daemon.log');
      expect(stderr).toMatch(/No space left/);
    },
    // One failed write, deep in the runtime's state, does not say which file system is full.
    cause: near(/(?<![\w/])(\/var)?\/run(\/containerd|\/systemd)?\/?(?![\w/-])/, /\b(full|free|space)\b|100 ?%/),
    works: ({ cp, node }) => expectPodRuns(cp, node.name),
  },
  {
    name: 'containerd-database-damaged',
    source: 'https://github.com/containerd/containerd/issues/3347',
    kind: 'storage',
    what: "a power cut damaged containerd's database, and containerd panics at every start",
    command: 'doctor on node',
    // The two header pages reached the disk, and the pages that they point to did not.
    setUp: async ({ node }) => {
      await node.must(`
        systemctl stop containerd
        cd /var/lib/containerd/io.containerd.metadata.v1.bolt
        head -c 8192 meta.db >torn
        truncate -r meta.db torn
        mv torn meta.db`);
      await node.powerOff();
      await node.powerOn({ waitForRuntime: false });
      await eventually(() => node.must('journalctl -b -u containerd | grep -q "panic: "'), aMinute);
      expect((await node.sh('ctr --connect-timeout 2s version')).status).not.toBe(0);
    },
    // The panic's stack names bbolt, but neither the file nor that it is damaged.
    cause: either(/\bmeta\.db/, near(/database|metadata|\bb?bolt/, /corrupt|damaged|\btorn\b/)),
  },

  {
    name: 'own-ca-without-key',
    source: 'https://github.com/kubernetes/kubernetes/issues/82178',
    kind: 'credentials',
    what: "the company's CA certificate was put in place with neither its key nor the certificates that it should sign",
    command: 'init',
    cp: { init: 's6' },
    setUp: ({ cp }) =>
      cp.must(`
        mkdir -p /etc/kubernetes/pki
        openssl req -x509 -newkey rsa:2048 -noenc -days 3650 -subj /CN=company-ca \\
          -addext keyUsage=critical,digitalSignature,keyCertSign -keyout /dev/null -out /etc/kubernetes/pki/ca.crt`),
    cause: either(
      /external (CA|certificate authority)/,
      near(/\bca\.key/, /missing|no such file|not exist|not there|absent|without|\bno\b|\blacks?\b/),
      near(/\bCA\b|authority/, /(\bno|without( its| a| the)?) (private )?key|key is (missing|absent|not)/),
    ),
  },
  {
    name: 'encryption-keys-differ',
    source: 'https://github.com/kontena/pharos-cluster/issues/260',
    kind: 'credentials',
    what: 'each control plane was given its own key for Secrets at rest, so the new API server can read none',
    command: 'join --control-plane',
    cp: { files: { [encryptionPath]: encryptionConfig('a') } },
    node: { files: { [encryptionPath]: encryptionConfig('b') } },
    config: {
      cluster: {
        apiServer: {
          extraArgs: [{ name: 'encryption-provider-config', value: encryptionPath }],
          extraVolumes: [{ name: 'at-rest', hostPath: '/etc/at-rest', mountPath: '/etc/at-rest', readOnly: true }],
        },
      },
    },
    setUp: async ({ cp }) => {
      await cp.kubectl('create', 'secret', 'generic', 'shop', '--from-literal=password=example');
      expect(await cp.etcdctl('get', '/registry/secrets/default/shop')).toContain('k8s:enc:aescbc:v1:key1');
    },
    // The API server's own words are "unable to transform key" and "invalid padding".
    cause: near(
      /encryption.?(provider|config|key)|at-rest\/config|encrypted (with|under|by)/,
      /differ|mismatch|not (match|the same|identical)|\b(wrong|another|other) key|(cannot|can't|not) decrypt|\blacks?\b/,
    ),
    works: ({ node }) =>
      eventually(
        () => node.kubectl(`--server=https://${node.address}:6443`, '--request-timeout=5s', 'get', 'secret', 'shop'),
        aMinute,
      ),
  },
  {
    name: 'kubelet-client-wrong-group',
    source: 'https://github.com/kubernetes/kubernetes/issues/56277',
    kind: 'credentials',
    what: "the API server's certificate for kubelets was made by hand with a comma in its group, so logs and exec fail",
    command: 'doctor on cp',
    // nodeboot's init binds the certificate's name, so that its group does not matter.
    tool: 'kubeadm',
    cp: { init: 'openrc' },
    setUp: async ({ cp }) => {
      await cp.must(`
        cd /etc/kubernetes/pki
        printf 'keyUsage=critical,digitalSignature,keyEncipherment\\nextendedKeyUsage=clientAuth\\n' >/tmp/client.cnf
        openssl req -new -key apiserver-kubelet-client.key -subj '/O=system:masters,/CN=kube-apiserver-kubelet-client' |
          openssl x509 -req -CA ca.crt -CAkey ca.key -days 365 -extfile /tmp/client.cnf -out apiserver-kubelet-client.crt`);
      await cp.powerCut(); // open connections outlive a certificate
      const logs = () => cp.kubectl('-n', 'kube-system', 'logs', '--tail=1', `etcd-${cp.name}`);
      await eventually(() => expect(logs()).rejects.toThrow(/Forbidden \(user=kube-apiserver-kubelet-client/));
      await eventually(() => cp.kubectl('get', '--raw=/readyz'), aMinute);
    },
    // The refusal names the user, but not why it has no rights.
    cause: either(
      /system:masters,/,
      near(/kubelet-client|client certificate/, /(?<!API )\bgroups?\b|organi[sz]ation|\bO ?=|\bsubject\b|binding/),
    ),
  },

  {
    name: 'service-account-plugin-off',
    source: 'https://github.com/kubernetes/kubernetes/issues/27973',
    kind: 'admission',
    what: 'the ServiceAccount plugin is off, as old guides advise, so kube-proxy and CoreDNS get no token',
    command: 'init',
    cp: { init: 'openrc' },
    config: { cluster: { apiServer: { extraArgs: [{ name: 'disable-admission-plugins', value: 'ServiceAccount' }] } } },
    // The missing token's path says "serviceaccount" too.
    cause: either(/disable-admission-plugins/, near(/service.?account/, /admission/)),
    works: ({ cp }) => expectDnsStaysUp(cp),
  },
  {
    name: 'unsafe-sysctl',
    source: 'https://github.com/kubernetes/kubernetes/issues/72593',
    kind: 'admission',
    what: 'a Deployment asks for a sysctl that the kubelet does not allow, and rejected pods pile up',
    command: 'doctor on node',
    setUp: async ({ cp }) => {
      const securityContext = { sysctls: [{ name: 'net.core.somaxconn', value: '10000' }] };
      await apply(cp, deployment('web', 'default', { securityContext }));
      const reasons = () => cp.kubectl('get', 'pods', '-o', 'jsonpath={.items[*].status.reason}');
      await eventually(async () => expect(await reasons()).toMatch(/(SysctlForbidden.*){3}/), aMinute);
    },
    cause: either(/allowed.?unsafe.?sysctls|unsafe sysctl/, near(/somaxconn/, /allow|unsafe|forbid|permit/)),
    warning: true,
  },
  {
    name: 'quota-wants-limits',
    source: 'https://github.com/redhat-developer/gitops-operator/issues/92',
    kind: 'admission',
    what: "a namespace's quota counts requests and limits, and a Deployment that sets none gets no pods",
    command: 'doctor on cp',
    cp: { init: 'openrc' },
    setUp: async ({ cp }) => {
      const namespace = 'gitops';
      const hard = { 'requests.cpu': '4', 'requests.memory': '8Gi', 'limits.cpu': '8', 'limits.memory': '8Gi' };
      await apply(
        cp,
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
        { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'compute-resources', namespace }, spec: { hard } },
      );
      // A quota holds only once its controller has counted.
      const used = () => cp.kubectl('-n', namespace, 'get', 'quota', '-o', 'jsonpath={.items[*].status.used}');
      await eventually(async () => expect(await used()).toContain('limits.cpu'), aMinute);
      await apply(cp, deployment('redis', namespace));
      await expectEvent(cp, namespace, /failed quota: compute-resources: must specify/);
    },
    cause: near(/quota/, /compute-resources|must specify|\b(limits|requests)\b/),
    warning: true,
  },

  {
    name: 'reserved-cgroup-missing',
    source: 'https://github.com/kubernetes/kubernetes/issues/50770',
    kind: 'resources',
    what: "the kubelet is to enforce the system's reservation on a cgroup that nothing has made",
    command: 'init',
    config: {
      kubelet: {
        systemReserved: { cpu: '500m', memory: '400Mi' },
        systemReservedCgroup: '/system-reserved',
        enforceNodeAllocatable: ['pods', 'system-reserved'],
      },
    },
    cause: near(/system.?reserved/, /not exist|n't exist|missing|no such|not (been )?(created|found|there)/),
    works: ({ cp }) => expectPodRuns(cp),
  },
  {
    name: 'pod-range-fits-one-node',
    source: 'https://github.com/cloudnativelabs/kube-router/issues/360',
    kind: 'resources',
    what: 'the pod range is a /24, which the first node takes whole, so the second gets none and no pod network',
    command: 'join',
    cp: { number: 11 },
    // A network plugin writes its file only once the Node has a range.
    node: { init: 'runit', cni: false },
    config: { cluster: { networking: { podSubnet: '10.244.11.0/24' } } },
    setUp: async ({ cp }) => {
      const range = () => cp.kubectl('get', 'node', cp.name, '-o', 'jsonpath={.spec.podCIDR}');
      await eventually(async () => expect(await range()).toBe('10.244.11.0/24'), aMinute);
    },
    // That the Node has no range is only the symptom.
    cause: either(
      /no remaining CIDRs/,
      near(
        /10\.244\.11\.0\/24|pod.?(subnet|range|network|CIDR)|cluster.?cidr|node.cidr.mask/,
        /too (small|narrow)|exhausted|used up|(run|ran|runs) out|no room|(only|just|room for) (one|1|a single) node|\b(none|no \S+( \S+)?) (is )?left\b/,
      ),
    ),
    warning: true,
    works: ({ cp, node }) =>
      eventually(
        async () => expect(await cp.kubectl('get', 'node', node.name, '-o', 'jsonpath={.spec.podCIDR}')).not.toBe(''),
        { timeoutMs: 20_000 },
      ),
  },
  {
    name: 'etcd-quota-reached',
    source: 'https://github.com/replicatedhq/kURL/issues/3923',
    kind: 'resources',
    what: "old revisions have filled etcd's quota, so nothing can be created or deleted although the disk has room",
    command: 'doctor on cp',
    // Scaled down from 2 GiB.
    config: {
      cluster: { etcd: { local: { extraArgs: [{ name: 'quota-backend-bytes', value: `${16 * 2 ** 20}` }] } } },
    },
    setUp: async ({ cp }) => {
      const argv = ['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', 'apply', '--server-side', '-f', '-'];
      let revision = 0;
      await eventually(
        async () => {
          const data = { report: `${revision++}`.padEnd(900_000, '.') };
          const input = JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'scan' }, data });
          expect((await cp.run(argv, { input })).stderr).toMatch(/database space exceeded/);
        },
        { intervalMs: 100 },
      );
      await eventually(async () => expect(await cp.etcdctl('alarm', 'list')).toMatch(/NOSPACE/), aMinute);
    },
    // "Database space exceeded" is what the user has seen already.
    cause: either(/quota-backend-bytes/, near(/etcd/, /\bquota\b|NOSPACE|size limit|limit (on|of) its size/)),
  },
];
