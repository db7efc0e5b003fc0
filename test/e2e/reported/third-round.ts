// A third fifteen public bug reports, picked and rebuilt by a model that had not seen nodeboot's diagnoses.
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { expectPodRuns, podManifest } from '../../lab/cluster.ts';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';
import { apply, claim, container, hostPathVolume, pod } from '../doctor/support.ts';
import { expectServes, membersOf } from '../support/control-planes.ts';
import type { Report } from './report.ts';
import { aMinute, either, expectEvent, near, privateRegistry } from './support.ts';

/** `object` is a kind and a name, as in `pod/web`. */
async function expectField(cp: Host, object: string, path: string, value: string): Promise<void> {
  await eventually(
    async () => expect(await cp.kubectl('get', object, '-o', `jsonpath={${path}}`)).toBe(value),
    aMinute,
  );
}

/** Refuses every tunnel, as a company's proxy does for private addresses. */
const refusingProxy = `
require('node:http')
  .createServer((request, response) => response.writeHead(403).end())
  .on('connect', (request, socket) => socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\\r\\n\\r\\n'))
  .listen(3128, process.argv[2]);
`;

const memoryLimitPatch = {
  spec: { containers: [{ name: 'kube-apiserver', resources: { limits: { memory: '64Mi' } } }] },
};

/** Gives the kubelet a disk whose inodes can be used up quickly. */
const kubeletDiskService = `#!/bin/sh
mount -t tmpfs -o size=20g,nr_inodes=20000,mode=755 tmpfs /var/lib/kubelet
exec sleep infinity
`;

export const thirdRound: Report[] = [
  {
    name: 'proxy-for-all-services',
    source: 'https://github.com/kubernetes/kubeadm/issues/2370',
    kind: 'network',
    what: "systemd gives every service a proxy that the user's shell lacks, so the kubelet cannot reach its API server",
    command: 'init',
    setUp: async ({ cp, lab: { gateway } }) => {
      await gateway.write('/root/proxy.cjs', refusingProxy);
      await gateway.serve(['node', '/root/proxy.cjs', gateway.address], 3128);
      const proxy = `http://${gateway.address}:3128`;
      await cp.must(`systemctl set-environment HTTP_PROXY=${proxy} HTTPS_PROXY=${proxy}`);

      const { output } = await cp.sh(`systemd-run -q --wait --pipe curl -sSk -m 5 https://${cp.address}:6443/`);
      expect(output).toMatch(/CONNECT.*403/);
    },
    // The kubelet itself says only "Forbidden".
    cause: either(/\b(https?|no)_proxy/, near(/(?<![\w-])proxy\b/, /kubelet|systemd|10\.77\.0\.1:3128/)),
    works: ({ cp }) => expectPodRuns(cp),
  },
  {
    name: 'default-route-on-nat',
    source: 'https://github.com/kubernetes/kubeadm/issues/2418',
    kind: 'network',
    what: "a Vagrant machine's default route is on its NAT interface, so it advertises an address that no peer reaches",
    command: 'join --control-plane',
    setUp: async ({ cp, node }) => {
      await node.must(`
        ip link add enp0s3 type veth peer name nat
        ip link set nat up
        ip link set enp0s3 up
        ip addr add 10.0.2.15/24 dev enp0s3
        ip route replace default via 10.0.2.2 dev enp0s3`);
      await node.must(`curl -fsSk -m 5 https://${cp.address}:6443/version`);
      expect((await cp.sh('busybox ping -c 1 -W 2 10.0.2.15')).status).not.toBe(0);
    },
    // etcd's flags and logs have the address too, but not that it is the wrong one.
    cause: near(
      /10\.0\.2\.15|enp0s3/,
      /default (route|gateway)|\bNAT\b|advertis(?!e-(client|peer)-urls)|(wrong|other|different|same) (address|interface|network|subnet)|(cannot|can't|not) (be )?reach|unreachable from/,
    ),
    works: async ({ cp, node }) => {
      expect(await membersOf(node)).toEqual([cp.name, node.name]);
      await expectServes(node);
    },
  },
  {
    name: 'kubelet-port-rejected',
    source: 'https://github.com/kubernetes/kubeadm/issues/1520',
    kind: 'network',
    what: "a worker's stock firewall lets only SSH in, so the node is Ready but logs and exec find no route to it",
    command: 'doctor on node',
    node: { init: 'sysv' },
    // Red Hat's default rules for INPUT.
    setUp: async ({ cp, node }) => {
      const name = await expectPodRuns(cp, node.name);
      await node.must(`
        iptables -w -A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
        iptables -w -A INPUT -p icmp -j ACCEPT
        iptables -w -A INPUT -i lo -j ACCEPT
        iptables -w -A INPUT -p tcp --dport 22 -j ACCEPT
        iptables -w -A INPUT -j REJECT --reject-with icmp-host-prohibited`);
      await eventually(() => expect(cp.kubectl('logs', name)).rejects.toThrow(/10250.*no route to host/), aMinute);
    },
    cause: either(
      /host-prohibited/,
      near(/firewall|iptables|nftables|packet (filter|rule)|\bINPUT\b/, /10250|kubelet('s)? port|port of the kubelet/),
    ),
  },

  {
    name: 'usr-read-only',
    source: 'https://github.com/kubernetes/kubeadm/issues/2031',
    kind: 'storage',
    what: "/usr is read-only, as on Fedora CoreOS, so the controller manager's folder for volume plugins cannot be made",
    command: 'init',
    setUp: async ({ cp }) => {
      await cp.must('mount --rbind /usr /usr; mount -o remount,bind,ro /usr; node --version');
      expect((await cp.sh('mkdir /usr/libexec/kubernetes')).stderr).toMatch(/Read-only file system/);
    },
    cause: near(/\/usr\b|flex.?volume/, /read-only|not writable|cannot be written|EROFS|immutable/),
    works: async ({ cp }) => {
      await expectPodRuns(cp);
      await cp.kubectl('-n', 'kube-system', 'rollout', 'status', 'deployment/coredns', '--timeout=60s');
    },
  },
  {
    name: 'kubelet-inodes-used-up',
    source: 'https://github.com/kubernetes/kubernetes/issues/105440',
    kind: 'storage',
    what: "empty files have taken every inode of the kubelet's disk, so the node takes no pods although it has room",
    command: 'doctor on node',
    node: { init: 's6', files: { '/etc/s6/services/kubelet-disk/run': kubeletDiskService } },
    // The kubelet leaves one such file for each attempt to start a container.
    setUp: async ({ cp, node }) => {
      const name = await expectPodRuns(cp, node.name);
      const proxy = await eventually(() => node.must('ls -d /var/lib/kubelet/pods/*/containers/kube-proxy'), aMinute);
      await cp.kubectl('delete', 'pod', name);
      const { stderr } = await node.sh(`cd ${proxy}; seq -f %08g 20000 | xargs touch 2>&1 | tail -n 1 >&2`);
      expect(stderr).toMatch(/No space left/);
      await expectField(cp, `node/${node.name}`, '.status.conditions[?(@.type=="DiskPressure")].status', 'True');
    },
    // "Space or inodes" does not say which.
    cause: /(?<!\bor )\binode(?!s? or\b)/i,
  },
  {
    name: 'volume-released',
    source: 'https://github.com/kubernetes/kubernetes/issues/20753',
    kind: 'storage',
    what: 'a claim was deleted and made again, and its retained volume still belongs to the old one, so the pod waits',
    command: 'doctor on cp',
    cp: { init: 'runit' },
    setUp: async ({ cp }) => {
      const data = claim('data', { storageClassName: 'manual', resources: { requests: { storage: '1Gi' } } });
      await apply(cp, hostPathVolume('disk-1', '/srv/disk-1'), data);
      await expectField(cp, 'pvc/data', '.status.phase', 'Bound');
      await cp.kubectl('delete', 'pvc', 'data');
      await expectField(cp, 'pv/disk-1', '.status.phase', 'Released');

      const database = podManifest('database', cp.name);
      const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
      const containers = [container('main', 'sleep 1d', { volumeMounts: [{ name: 'data', mountPath: '/data' }] })];
      await apply(cp, data, { ...database, spec: { ...database.spec, volumes, containers } });
      await expectEvent(cp, 'default', /unbound immediate PersistentVolumeClaims/);
    },
    // That the claim is unbound is only the symptom.
    cause: either(
      /claimRef/,
      near(
        /disk-1|volume|\bPV\b/,
        /\breleased\b|(earlier|old|former|previous|deleted) (claim|PVC|PersistentVolumeClaim)/,
      ),
    ),
    warning: true,
  },

  {
    name: 'registry-ca-unknown',
    source: 'https://github.com/kubernetes/kubernetes/issues/43924',
    kind: 'credentials',
    what: "the registry's certificate comes from the company's own CA, which the host does not trust",
    command: 'init',
    cp: { init: 'sysv', images: false, registry: { address: privateRegistry } },
    config: { cluster: { imageRepository: privateRegistry } },
    // The handshake fails before any image is asked for, so the registry needs none.
    setUp: async ({ cp, lab: { gateway } }) => {
      await gateway.must(`
        openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=company-ca -keyout ca.key -out ca.crt
        openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=registry -CA ca.crt -CAkey ca.key \\
          -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:${gateway.address} \\
          -keyout registry.key -out registry.crt`);
      const config = {
        version: '0.1',
        storage: { filesystem: { rootdirectory: '/srv/registry' } },
        http: { addr: privateRegistry, tls: { certificate: '/root/registry.crt', key: '/root/registry.key' } },
      };
      await gateway.write('/etc/registry.yaml', JSON.stringify(config));
      await gateway.serve(['docker-registry', 'serve', '/etc/registry.yaml'], 5000);

      await cp.must(`rm -r /etc/containerd/certs.d/${privateRegistry}`); // it asks for plain HTTP
      const { output } = await cp.sh(`ctr -n k8s.io images pull ${privateRegistry}/pause:3.10.1`);
      expect(output).toMatch(/certificate signed by unknown authority/);
    },
    cause: near(
      /10\.77\.0\.1:5000|registry/,
      /unknown (certificate )?(authority|CA)|untrusted|(not|n't) (be )?trust|self.signed|private CA/,
    ),
  },
  {
    name: 'uploaded-certificates-expired',
    source: 'https://github.com/labring/sealos/issues/1783',
    kind: 'credentials',
    what: 'a control plane joins hours after the first, with a new token but the certificate key of back then',
    command: 'join --control-plane',
    node: { init: 'runit' },
    // The Secret is owned by a token that lasts two hours, and goes with it.
    setUp: async ({ cp }) => {
      const secrets = (...args: string[]) => cp.kubectl('-n', 'kube-system', ...args);
      const owner = await secrets(
        'get',
        'secret',
        'kubeadm-certs',
        '-o',
        'jsonpath={.metadata.ownerReferences[0].name}',
      );
      const patch = JSON.stringify({ stringData: { expiration: new Date(Date.now() - 1000).toISOString() } });
      await secrets('patch', 'secret', owner, '--type=merge', '-p', patch);
      await eventually(() => expect(secrets('get', 'secret', 'kubeadm-certs')).rejects.toThrow(/NotFound/), aMinute);
    },
    cause: near(
      /kubeadm-certs|upload(ed)?.cert|certificates.{0,40}upload|shared certificates|certificate.key/,
      /expire|(two|2) ?h|\b(deleted|removed|gone|no longer)\b|(not|never) (been )?uploaded/,
    ),
  },
  {
    name: 'renewed-but-not-restarted',
    // The comment of 2020-10-16.
    source: 'https://github.com/kubernetes/kubernetes/issues/20381',
    kind: 'credentials',
    what: 'expired certificates were renewed, but the scheduler was not restarted and still presents its old one',
    command: 'doctor on cp',
    cp: { init: 'openrc' },
    setUp: async ({ cp }) => {
      // A scheduler whose certificate expires loses its lease, exits, and starts again with that certificate.
      await cp.must(`
        cd /etc/kubernetes
        ago() { date -u -d "$1 days ago" +%Y%m%d%H%M%SZ; }
        config() { kubectl --kubeconfig scheduler.conf config "$@"; }
        config view --raw -o 'jsonpath={.users[0].user.client-certificate-data}' | base64 -d |
          openssl x509 -CA pki/ca.crt -CAkey pki/ca.key -not_before "$(ago 366)" -not_after "$(ago 1)" -out /tmp/old.crt
        config set-credentials "$(config view -o 'jsonpath={.users[0].name}')" \\
          --client-certificate /tmp/old.crt --embed-certs
        rm /tmp/old.crt
        kill "$(pidof kube-scheduler)"`);
      const refusals = async () =>
        Number(await cp.must('cat /var/log/pods/kube-system_kube-scheduler-*/*/*.log | grep -c Unauthorized'));
      await eventually(refusals, aMinute);

      await cp.must('kubeadm certs renew all');
      await cp.must('kubectl --kubeconfig /etc/kubernetes/scheduler.conf get nodes');
      await apply(cp, podManifest('web', cp.name));
      const before = await refusals();
      await eventually(async () => (await refusals()) > before, aMinute);
      await expectField(cp, 'pod/web', '.spec.nodeName', '');
    },
    // "Unauthorized" is only the symptom, and no certificate on the disk has expired.
    cause: near(
      /scheduler/,
      /(not|n't|never) (been )?(restarted|reloaded|re-?read)|(still|keeps) (us|present|hold|runs? with|ha[sv])\w* .{0,40}(certificate|credential|kubeconfig)|\b(old|older|previous|earlier|stale) (client )?(certificate|credential|kubeconfig)|(started|running) (since )?before|(renewed|changed|replaced|written|modified) (after|since)|newer than/,
    ),
  },

  {
    name: 'always-pull-images',
    source: 'https://github.com/CrunchyData/postgres-operator/issues/3088',
    kind: 'admission',
    what: 'the AlwaysPullImages plugin overrides every pull policy, so kube-proxy and CoreDNS ignore the loaded images',
    command: 'init',
    cp: { init: 'openrc' },
    // The report has the overridden policy. Here it meets a host that reaches no registry.
    config: {
      cluster: {
        apiServer: { extraArgs: [{ name: 'enable-admission-plugins', value: 'NodeRestriction,AlwaysPullImages' }] },
      },
    },
    cause: either(/AlwaysPullImages/, near(/admission/, /pull.?policy/)),
  },
  {
    name: 'policy-forbids-kube-proxy',
    source: 'https://github.com/open-policy-agent/gatekeeper-library/pull/46',
    kind: 'admission',
    what: 'a policy against privileged containers does not exempt kube-system, so a new node gets no kube-proxy',
    command: 'join',
    node: { init: 's6' },
    // The API server's own policies stand in for Gatekeeper.
    setUp: async ({ cp }) => {
      await cp.kubectl('-n', 'kube-system', 'rollout', 'status', 'daemonset/kube-proxy', '--timeout=60s');
      const apiVersion = 'admissionregistration.k8s.io/v1';
      const metadata = { name: 'psp-privileged-container' };
      const rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] };
      const validation = {
        expression: 'object.spec.containers.all(c, !c.?securityContext.?privileged.orValue(false))',
        message: 'Privileged container is not allowed',
      };
      await apply(
        cp,
        {
          apiVersion,
          kind: 'ValidatingAdmissionPolicy',
          metadata,
          spec: { matchConstraints: { resourceRules: [rule] }, validations: [validation] },
        },
        {
          apiVersion,
          kind: 'ValidatingAdmissionPolicyBinding',
          metadata,
          spec: { policyName: metadata.name, validationActions: ['Deny'] },
        },
      );
      const create = () => cp.kubectl('-n', 'kube-system', 'run', 'p', '--image=p', '--privileged', '--dry-run=server');
      await eventually(() => expect(create()).rejects.toThrow(/Privileged container is not allowed/), aMinute);
    },
    cause: either(/psp-privileged-container/, near(/admission|\bpolicy\b/, /privileged/)),
  },
  {
    name: 'default-limit-below-request',
    source: 'https://github.com/kubernetes/kubernetes/issues/51430',
    kind: 'admission',
    what: "a namespace's default limit is below what a Deployment requests, so its pods are invalid",
    command: 'doctor on cp',
    cp: { init: 's6' },
    setUp: async ({ cp }) => {
      const [name, namespace] = ['search', 'shop'];
      const limits = [{ type: 'Container', default: { memory: '512Mi' }, defaultRequest: { memory: '256Mi' } }];
      const labels = { app: name };
      const containers = [container(name, 'sleep 1d', { resources: { requests: { memory: '1Gi' } } })];
      await apply(
        cp,
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
        { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'mem-limit-range', namespace }, spec: { limits } },
        {
          apiVersion: 'apps/v1',
          kind: 'Deployment',
          metadata: { name, namespace },
          spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
        },
      );
      await expectEvent(cp, namespace, /must be less than or equal to memory limit/);
    },
    // The refusal speaks of a limit that the Deployment does not have, and not of where it came from.
    cause: /limit.?range|default (memory )?limit/i,
    warning: true,
  },

  {
    name: 'api-server-memory-limit',
    source: 'https://github.com/kubernetes/kubernetes/issues/105265',
    kind: 'resources',
    what: 'the API server was given a memory limit below what it needs, and is killed at every start',
    command: 'init',
    // Scaled down from 8 GiB in a large cluster.
    cp: { init: 'openrc', files: { '/etc/patches/kube-apiserver.json': JSON.stringify(memoryLimitPatch) } },
    config: { init: { patches: { directory: '/etc/patches' } } },
    // "OOMKilled" alone could mean that the host is too small.
    cause: either(
      /\b64 ?Mi/,
      near(/api.?server/, /memory limit|limits?\.memory|limit.{0,30}memory|memory.{0,40}limit/),
    ),
  },
  {
    name: 'reservation-above-capacity',
    source: 'https://github.com/gardener/gardener/issues/6106',
    kind: 'resources',
    what: "the cluster's kubelet configuration reserves more CPU than the new host has, so its kubelet exits",
    command: 'join',
    node: { init: 'openrc' },
    // All test hosts have the same CPUs, so the reservation is made after the first is up.
    setUp: async ({ cp, node }) => {
      const cpus = Number(await node.must('nproc --all'));
      const configMap = ['-n', 'kube-system', 'configmap', 'kubelet-config'];
      const config = parse(await cp.kubectl('get', ...configMap, '-o', 'jsonpath={.data.kubelet}'));
      const kubelet = stringify({ ...config, kubeReserved: { cpu: `${cpus * 1000 + 1400}m` } }, { version: '1.1' });
      await cp.kubectl('patch', ...configMap, '--type=merge', '-p', JSON.stringify({ data: { kubelet } }));
    },
    cause: near(
      /reserv/,
      /capacity|exceed|(more|larger|greater) .{0,30}than|\bonly\b.{0,20}(CPU|core)|\bhas (only )?\d/,
    ),
    works: ({ cp, node }) => expectPodRuns(cp, node.name),
  },
  {
    name: 'pod-process-limit',
    source: 'https://github.com/openshift/origin/issues/24360',
    kind: 'resources',
    what: 'the node limits the processes of each pod, and a workload that needs more crashes although memory is free',
    command: 'doctor on node',
    // Scaled down from 1024, and set in the kubelet, since containerd has no such setting.
    config: { kubelet: { podPidsLimit: 200 } },
    setUp: async ({ cp, node }) => {
      const script = 'for n in $(seq 300); do sleep 1d & done; wait';
      await apply(cp, pod('workers', node.name, { containers: [container('pool', script)] }));
      await eventually(async () => expect(await cp.kubectl('logs', 'workers')).toMatch(/can't fork/), aMinute);
      await expectEvent(cp, 'default', /Back-off restarting failed container pool/);
    },
    // "Can't fork" is what the user has seen already.
    cause: either(
      /pod.?pids.?limit|pod-max-pids|pids\.max|pids controller/,
      /\b(task|thread|process|pid)s? limit|limit.{0,30}\b(tasks|threads|processes|pids)\b/,
    ),
    warning: true,
  },
];
