// Fifteen public bug reports, picked and rebuilt by a model that had not seen nodeboot's diagnoses.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { expectPodRuns } from '../../lab/cluster.ts';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';
import { address4 } from '../../lab/network.ts';
import { apply, container, pod } from '../doctor/support.ts';
import { expectServes, membersOf } from '../support/control-planes.ts';
import type { Report } from './report.ts';
import { aMinute, either, expectEvent, near, privateRegistry } from './support.ts';

async function expectNewPodFails(cp: Host, node: Host, message: RegExp): Promise<void> {
  await apply(cp, pod('web', node.name, { containers: [container('web', 'sleep 1d')] }));
  await expectEvent(cp, 'default', message);
}

const restrictedByDefault = {
  apiVersion: 'apiserver.config.k8s.io/v1',
  kind: 'AdmissionConfiguration',
  plugins: [
    {
      name: 'PodSecurity',
      configuration: {
        apiVersion: 'pod-security.admission.config.k8s.io/v1',
        kind: 'PodSecurityConfiguration',
        defaults: { enforce: 'restricted' },
        exemptions: { namespaces: ['kube-system'] },
      },
    },
  ],
};

/** Admits everything, so that only its certificate stands in the way. */
const webhookServer = `
const { readFileSync } = require('node:fs');
const { json } = require('node:stream/consumers');
const tls = { key: readFileSync('/root/webhook.key'), cert: readFileSync('/root/webhook.crt') };
require('node:https').createServer(tls, async (request, response) => {
  const { apiVersion, kind, request: review } = await json(request).catch(() => ({}));
  response.setHeader('Content-Type', 'application/json');
  response.end(JSON.stringify({ apiVersion, kind, response: { uid: review?.uid, allowed: true } }));
}).listen(8443, process.argv[2]);
`;

export const firstRound: Report[] = [
  {
    name: 'etcd-listens-on-first-host',
    source: 'https://github.com/kubernetes/kubeadm/issues/3186',
    kind: 'network',
    what: "the cluster's configuration tells every etcd to listen on the first control plane's address",
    command: 'join --control-plane',
    cp: { number: 11 },
    node: { init: 'openrc' },
    config: {
      // nodeboot's init refuses this file, so the cluster is one that was made in spite of that.
      init: { nodeRegistration: { ignorePreflightErrors: ['NodeSpecificValue'] } },
      cluster: {
        etcd: {
          local: {
            extraArgs: [{ name: 'listen-client-urls', value: `https://127.0.0.1:2379,https://${address4(11)}:2379` }],
          },
        },
      },
    },
    cause: near(/10\.77\.0\.11(?!:6443)/, /listen-client-urls|listen on|\bbind\b|cannot assign/),
    works: async ({ cp, node }) => {
      expect(await membersOf(node)).toEqual([cp.name, node.name]);
      await expectServes(node);
    },
  },
  {
    name: 'no-default-route',
    source: 'https://github.com/kubernetes/kubernetes/issues/57534',
    kind: 'network',
    what: 'a host on an isolated network has no default route, so it cannot reach any Service address',
    command: 'join',
    node: { init: 'runit' },
    setUp: ({ node }) => node.must('ip route del default'),
    cause: /default (route|gateway)|no route (?!to host).{0,60}(10\.96\.|service)/i,
    // A network plugin's pod does this first, from the host's network.
    works: ({ node }) => eventually(() => node.must('curl -sSk -m 3 https://10.96.0.1/version'), { timeoutMs: 30_000 }),
  },
  {
    name: 'forward-policy-drop',
    source: 'https://github.com/kubernetes/kubernetes/issues/52671',
    kind: 'network',
    what: "Docker set the FORWARD chain's policy to DROP, so a node's pods answer only on that node",
    command: 'doctor on node',
    node: { init: 'sysv' },
    setUp: async ({ cp, node }) => {
      const serve = ['sh', '-c', 'echo hello >/tmp/index.html; exec httpd -f -p 8080 -h /tmp'];
      const server = await expectPodRuns(cp, node.name, serve);
      const address = await cp.kubectl('get', 'pod', server, '-o', 'jsonpath={.status.podIP}');
      const request = ['curl', '-fsS', '-m', '2', `http://${address}:8080/`];
      await eventually(() => cp.must(request), aMinute);

      await node.must('iptables -w -P FORWARD DROP');
      await eventually(async () => (await cp.run(request)).status !== 0, { timeoutMs: 10_000 });
      await node.must(request);
    },
    cause: near(/\bforward(ed|ing)?\b/, /\bdrop|\bpolicy\b/),
  },

  {
    name: 'containerd-root-on-overlay',
    source: 'https://github.com/kubernetes-retired/cluster-api-provider-docker/issues/239',
    kind: 'storage',
    what: "containerd's folder is itself on an overlay, as in a container or a live system, so no sandbox can be mounted",
    command: 'init',
    // With the real folder as the lower layer, the images stay and nothing writes into their hard links.
    setUp: ({ cp }) =>
      cp.must(`
        systemctl stop containerd
        mkdir -p /run/live
        mount -t tmpfs -o size=64m tmpfs /run/live
        mkdir /run/live/upper /run/live/work
        mount -t overlay -o lowerdir=/var/lib/containerd,upperdir=/run/live/upper,workdir=/run/live/work \\
          overlay /var/lib/containerd
        systemctl start containerd`),
    // The snapshotter's name and paths say "overlayfs" on any host.
    cause: /\b(on|is|in|inside|over|top of|itself) (an? |another )?overlay|nested overlay|not supported as upperdir/i,
    works: ({ cp }) => expectPodRuns(cp),
  },
  {
    name: 'kubelet-disk-nearly-full',
    source: 'https://github.com/kubernetes/kubernetes/issues/74169',
    kind: 'storage',
    what: "the kubelet's disk is 97% full, so the node comes up and then turns pods away",
    command: 'join',
    node: { init: 's6' },
    setUp: ({ node }) =>
      node.must('mount -t tmpfs -o size=64m tmpfs /var/lib/kubelet; fallocate -l 62M /var/lib/kubelet/filler'),
    cause: either(
      /\bdisk.?pressure|\bnodefs\b/,
      near(/\/var\/lib\/kubelet(?!\/)/, /\b(full|free|space|available)\b|\d ?%/),
    ),
    works: async ({ cp, node }) => {
      await sleep(25_000); // the kubelet looks at its disks every 10 s, and a pod could slip in before that
      const pressure = 'jsonpath={.status.conditions[?(@.type=="DiskPressure")].status}';
      expect(await cp.kubectl('get', 'node', node.name, '-o', pressure)).toBe('False');
      await expectPodRuns(cp, node.name);
    },
  },
  {
    name: 'snapshots-deleted',
    source: 'https://github.com/containerd/containerd/issues/7834',
    kind: 'storage',
    what: "containerd's folder of unpacked layers was removed while its database still lists them",
    command: 'doctor on node',
    node: { init: 'openrc' },
    setUp: async ({ cp, node }) => {
      // A container that is just starting can write there during the removal.
      const remove = 'rm -rf /var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots';
      await eventually(() => node.must(remove), { timeoutMs: 10_000 });
      await expectNewPodFails(cp, node, /snapshots.*no such file/);
    },
    cause: near(/snapshot|unpacked|\blayers?\b/, /no such file|not exist|\b(missing|gone|deleted|removed|lost)\b/),
  },

  {
    name: 'registry-wants-login',
    source: 'https://github.com/kubernetes/kubeadm/issues/474',
    kind: 'credentials',
    what: "the control plane's images are in a registry that wants a login, and the runtime has none",
    command: 'init',
    cp: { init: 'runit', images: false, registry: { address: privateRegistry } },
    config: { cluster: { imageRepository: privateRegistry } },
    // The registry refuses before it looks for an image, so it needs neither images nor users.
    setUp: async ({ lab: { gateway } }) => {
      const config = {
        version: '0.1',
        storage: { filesystem: { rootdirectory: '/srv/registry' } },
        http: { addr: privateRegistry },
        auth: { htpasswd: { realm: 'lab', path: '/etc/registry.users' } },
      };
      await gateway.write('/etc/registry.users', '');
      await gateway.write('/etc/registry.yaml', JSON.stringify(config));
      await gateway.serve(['docker-registry', 'serve', '/etc/registry.yaml'], 5000);
      expect(await gateway.must(`curl -sSi http://${privateRegistry}/v2/`)).toMatch(/^HTTP\S+ 401/);
    },
    cause: near(/10\.77\.0\.1:5000|registry/, /credentials|authori[sz]|authenticat|\b401\b|\blog.?in\b|password/),
  },
  {
    name: 'token-without-group',
    source: 'https://github.com/kubernetes/kubeadm/issues/483',
    kind: 'credentials',
    what: 'the token is valid, but is not in the group that the cluster lets join',
    command: 'join',
    node: { init: 'sysv' },
    // The harness has made the token already.
    setUp: async ({ cp }) => {
      const secrets = ['-n', 'kube-system', 'get', 'secrets', '--field-selector=type=bootstrap.kubernetes.io/token'];
      const patch = JSON.stringify({ data: { 'auth-extra-groups': null } });
      for (const secret of (await cp.kubectl(...secrets, '-o', 'name')).split('\n')) {
        await cp.kubectl('-n', 'kube-system', 'patch', secret, '--type=merge', '-p', patch);
      }
    },
    // Every refusal by RBAC speaks of an "API group".
    cause: either(/auth-extra-groups|default-node-token/, near(/\btoken/, /(?<!API )\bgroups?\b/)),
  },
  {
    name: 'etcd-certificate-expired',
    source: 'https://github.com/kubernetes/kubeadm/issues/2989',
    kind: 'credentials',
    what: "etcd's serving certificate was not renewed with the others, and the API server no longer starts",
    command: 'doctor on cp',
    cp: { init: 'openrc' },
    setUp: async ({ cp }) => {
      await cp.must(`
        cd /etc/kubernetes/pki/etcd
        ago() { date -u -d "$1 days ago" +%Y%m%d%H%M%SZ; }
        openssl x509 -in server.crt -CA ca.crt -CAkey ca.key -not_before "$(ago 378)" -not_after "$(ago 13)" \\
          -out /tmp/expired.crt
        cat /tmp/expired.crt >server.crt`);
      await cp.powerCut(); // open connections outlive a certificate
      const complaint = 'grep -rq "certificate has expired" /var/log/pods/kube-system_kube-apiserver-*';
      await eventually(() => cp.must(complaint), aMinute);
    },
    cause: near(
      /etcd\/server\.crt|etcd-server\b|etcd('s)? (serv\w+ )?certificate|certificate (of|that) etcd/,
      /expired/,
    ),
  },

  {
    name: 'event-rate-limit-unconfigured',
    source: 'https://github.com/kubernetes/kubernetes/issues/62861',
    kind: 'admission',
    what: 'the EventRateLimit plugin is turned on, as hardening guides advise, but is given no limits',
    command: 'init',
    cp: { init: 's6' },
    config: {
      cluster: {
        apiServer: { extraArgs: [{ name: 'enable-admission-plugins', value: 'NodeRestriction,EventRateLimit' }] },
      },
    },
    cause: /EventRateLimit/i,
  },
  {
    name: 'webhook-without-ca-bundle',
    source: 'https://github.com/kubernetes/ingress-nginx/issues/5401',
    kind: 'admission',
    what: 'a running webhook for Ingresses was registered without its CA, so no Ingress can be created',
    command: 'doctor on cp',
    cp: { init: 'runit' },
    setUp: async ({ cp, lab: { gateway } }) => {
      await gateway.must(`
        openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=webhook -addext subjectAltName=IP:${gateway.address} \\
          -keyout /root/webhook.key -out /root/webhook.crt`);
      await gateway.write('/root/webhook.cjs', webhookServer);
      await gateway.serve(['node', '/root/webhook.cjs', gateway.address], 8443);

      const rule = { apiGroups: ['networking.k8s.io'], apiVersions: ['v1'], resources: ['ingresses'] };
      await apply(cp, {
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingWebhookConfiguration',
        metadata: { name: 'ingress-admission' },
        webhooks: [
          {
            name: 'validate.ingress.lab.invalid',
            clientConfig: { url: `https://${gateway.address}:8443/validate` },
            rules: [{ ...rule, operations: ['CREATE', 'UPDATE'] }],
            failurePolicy: 'Fail',
            sideEffects: 'None',
            admissionReviewVersions: ['v1'],
          },
        ],
      });
      const create = () => cp.kubectl('create', 'ingress', 'shop', '--rule=shop.invalid/=shop:80', '--dry-run=server');
      await eventually(() => expect(create()).rejects.toThrow(/x509/), aMinute);
    },
    cause: near(
      /ingress-admission|validate\.ingress/,
      /ca.?bundle|unknown authority|(trust|verif).{0,60}certificate|certificate.{0,60}(trust|verif)/,
    ),
    warning: true,
  },
  {
    name: 'pod-security-default',
    source: 'https://github.com/kubernetes-sigs/kubespray/issues/9349',
    kind: 'admission',
    what: "a hardened cluster enforces the restricted level by default, so an add-on's Deployment gets no pods",
    command: 'doctor on cp',
    cp: { files: { '/etc/admission/config.json': JSON.stringify(restrictedByDefault) } },
    config: {
      cluster: {
        apiServer: {
          extraArgs: [{ name: 'admission-control-config-file', value: '/etc/admission/config.json' }],
          extraVolumes: [
            { name: 'admission', hostPath: '/etc/admission', mountPath: '/etc/admission', readOnly: true },
          ],
        },
      },
    },
    setUp: async ({ cp }) => {
      const name = 'cert-manager';
      const labels = { app: name };
      const template = { metadata: { labels }, spec: { containers: [container('controller', 'sleep 1d')] } };
      await apply(
        cp,
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name } },
        {
          apiVersion: 'apps/v1',
          kind: 'Deployment',
          metadata: { name, namespace: name },
          spec: { selector: { matchLabels: labels }, template },
        },
      );
      await expectEvent(cp, name, /violates PodSecurity/);
    },
    cause: near(/cert-manager/, /pod.?security/),
    warning: true,
  },

  {
    name: 'containerd-task-limit',
    source: 'https://github.com/kubernetes/kubernetes/issues/51977',
    kind: 'resources',
    what: "the runtime's service has a limit on tasks, which the threads of its shims use up",
    command: 'init',
    // Scaled down: a shim has about ten threads, and the control plane needs four shims.
    setUp: ({ cp }) =>
      cp.must(`
        limit=$(($(systemctl show -P TasksCurrent containerd) + 20))
        printf '[Service]\\nTasksMax=%s\\n' "$limit" >/etc/systemd/system/containerd.service.d/tasks.conf
        systemctl daemon-reload
        systemctl restart containerd
        [ "$(systemctl show -P TasksMax containerd)" = "$limit" ]`),
    cause: either(
      /TasksMax|pids\.max|pids controller/,
      near(/containerd|runtime/, /\b(task|thread|process|pid)s? limit|limit.{0,30}\b(tasks|threads|processes|pids)\b/),
    ),
    works: ({ cp }) => expectPodRuns(cp),
  },
  {
    name: 'cpu-manager-checkpoint',
    source: 'https://github.com/scylladb/scylla-operator/issues/1265',
    kind: 'resources',
    what: 'the kubelet once ran with its defaults, and what it saved then conflicts with the static CPU policy',
    command: 'init',
    cp: { init: 'openrc' },
    config: { kubelet: { cpuManagerPolicy: 'static', kubeReserved: { cpu: '100m' } } },
    // What any kubelet writes under the default policy.
    setUp: ({ cp }) =>
      cp.write(
        '/var/lib/kubelet/cpu_manager_state',
        JSON.stringify({ policyName: 'none', defaultCpuSet: '', checksum: 1353318690 }),
      ),
    cause: either(/cpu_manager_state/, near(/cpu.?manager/, /checkpoint|state file|saved state/)),
    works: async ({ cp }) => {
      expect(JSON.parse(await cp.read('/var/lib/kubelet/cpu_manager_state'))).toMatchObject({ policyName: 'static' });
      await expectPodRuns(cp);
    },
  },
  {
    name: 'pod-addresses-leaked',
    source: 'https://github.com/cloudnativelabs/kube-router/issues/383',
    kind: 'resources',
    what: "pods that are long gone still hold every address of the node's range, so no new pod gets one",
    command: 'doctor on node',
    node: { init: 's6' },
    // host-local keeps a file for each address, which names the sandbox and its interface.
    setUp: async ({ cp, node }) => {
      const range = node.address.replace('10.77.0.', '10.244.');
      await node.must(`
        mkdir -p /var/lib/cni/networks/lab
        cd /var/lib/cni/networks/lab
        for n in $(seq 2 254); do
          [ -e "${range}.$n" ] || printf '%s\\r\\neth0' "$(echo "$n" | sha256sum | cut -c 1-64)" >"${range}.$n"
        done`);
      await expectNewPodFails(cp, node, /no IP addresses available/);
    },
    // That the range is used up is only the symptom: the node runs next to no pods.
    cause: either(
      /\/var\/lib\/cni/,
      near(/address|lease|reserv/, /\b(leak|stale|orphan|left.?over|no longer (exist|run)|(are|is) gone)/),
    ),
  },
];
