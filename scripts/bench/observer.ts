// The outside observer: a process of the machine, in the first control plane's network namespace. It looks at a
// cluster only as a client can, and treats both tools alike. Asked for a condition, it answers once that holds.
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod, PodList } from 'kubernetes-types/core/v1.d.ts';
import { parse } from 'yaml';
import { podManifest } from '../../test/lab/cluster.ts';
import { eventually } from '../../test/lab/eventually.ts';

export interface Subject {
  name: string;
  address: string;
  /** For its pods, if not the one that test hosts have. */
  image?: string;
}
export type Condition = keyof typeof conditions;
export interface Question {
  id: number;
  condition: Condition;
  subject: Subject;
}
export interface Answer {
  id: number;
  error?: string;
  /** For a question that asks for a figure. */
  value?: number;
}

const [disk = '', controlPlane = ''] = process.argv.slice(2);
const kubernetesFile = (path: string): string => readFileSync(join(disk, 'etc/kubernetes', path), 'utf8');
const until = (holds: () => Promise<unknown>): Promise<unknown> =>
  eventually(holds, { intervalMs: 50, timeoutMs: 300_000 });

let apiAgent: Agent | undefined;
let etcdAgent: Agent | undefined;

async function api(
  path: string,
  { address = controlPlane, body }: { address?: string; body?: object } = {},
): Promise<string> {
  if (!apiAgent) {
    const { users } = parse(kubernetesFile('super-admin.conf')) as { users: [{ user: Record<string, string> }] };
    const pem = (field: string): Buffer => Buffer.from(users[0].user[field] ?? '', 'base64');
    const ca = kubernetesFile('pki/ca.crt');
    apiAgent = new Agent({ keepAlive: true, ca, cert: pem('client-certificate-data'), key: pem('client-key-data') });
  }
  return call(apiAgent, `https://${address}:6443${path}`, body);
}

function etcd(path: string, body = {}): Promise<string> {
  const [ca, cert, key] = ['ca.crt', 'healthcheck-client.crt', 'healthcheck-client.key'].map((name) =>
    kubernetesFile(`pki/etcd/${name}`),
  );
  etcdAgent ??= new Agent({ keepAlive: true, ca, cert, key });
  return call(etcdAgent, `https://${controlPlane}:2379${path}`, body);
}

function call(agent: Agent, url: string, body?: object): Promise<string> {
  return new Promise((resolve, reject) => {
    const headers = { 'content-type': 'application/json' };
    request(url, { agent, headers, method: body ? 'POST' : 'GET', signal: AbortSignal.timeout(2000) }, (response) => {
      const ok = (response.statusCode ?? 500) < 300;
      text(response).then((content) => (ok ? resolve(content) : reject(new Error(`${url}: ${content}`))), reject);
    })
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

function isReady({ status }: Pod): boolean {
  return status?.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True') ?? false;
}

const DEFAULT = '/api/v1/namespaces/default';
const SERVICE = { address: '10.96.0.99', port: 8099 };

async function submit(name: string, { name: nodeName, image }: Subject, command?: string[]): Promise<void> {
  const body = podManifest(name, nodeName, command);
  for (const container of body.spec?.containers ?? []) container.image = image ?? container.image;
  // Admission would hold a pod for two seconds while its account is missing.
  await until(() => api(`${DEFAULT}/serviceaccounts/default`));
  await until(() => api(`${DEFAULT}/pods/${name}`).catch(() => api(`${DEFAULT}/pods`, { body })));
}

async function untilRunning(name: string): Promise<void> {
  await until(async () => (JSON.parse(await api(`${DEFAULT}/pods/${name}`)) as Pod).status?.phase === 'Running');
}

/** Submits a pod until the API takes it, and returns once the scheduler has placed it and it runs. */
async function runPod(name: string, subject: Subject): Promise<void> {
  await submit(name, subject);
  await untilRunning(name);
}

/** A Service whose one endpoint is this process. */
async function createService(): Promise<void> {
  const [metadata, ports] = [{ name: 'observer' }, [{ port: SERVICE.port }]];
  await api(`${DEFAULT}/services`, { body: { metadata, spec: { clusterIP: SERVICE.address, ports } } });
  await api('/apis/discovery.k8s.io/v1/namespaces/default/endpointslices', {
    body: {
      metadata: { ...metadata, labels: { 'kubernetes.io/service-name': metadata.name } },
      addressType: 'IPv4',
      ports,
      endpoints: [{ addresses: [controlPlane] }],
    },
  });
}

let downMs = 0;

/** The time from a probe that fails to the next probe counts as down. */
async function countDowntime(): Promise<void> {
  for (;;) {
    const from = performance.now();
    const isUp = await api('/readyz').then(Boolean, () => false);
    await sleep(200);
    if (!isUp) downMs += performance.now() - from;
  }
}

const conditions = {
  async countsDowntime(): Promise<void> {
    void countDowntime();
  },

  async secondsDown(): Promise<number> {
    return downMs / 1000;
  },

  podRuns: (subject: Subject): Promise<void> => runPod('first', subject),

  /** For a node that has not joined yet. */
  podWaits: (subject: Subject): Promise<void> => submit(subject.name, subject),
  waitingPodRuns: ({ name }: Subject): Promise<void> => untilRunning(name),

  async clientWaits(subject: Subject): Promise<void> {
    await createService();
    // A connection that is opened before the Service has its rule hangs, so the next does not wait for it.
    const connect = `(nc -w 1 ${SERVICE.address} ${SERVICE.port} && touch /tmp/reached) & sleep 0.1`;
    await submit(subject.name, subject, ['sh', '-c', `until [ -e /tmp/reached ]; do ${connect}; done; sleep 1000`]);
  },

  async serviceIsReached(): Promise<void> {
    const server = createServer((socket) => socket.end()).listen(SERVICE.port);
    await once(server, 'connection', { signal: AbortSignal.timeout(300_000) });
  },

  async dnsAnswers(): Promise<void> {
    await until(async () => {
      // A new resolver has a new port, so no try inherits a connection-tracking entry from before the Service's rules.
      const resolver = new Resolver({ tries: 1 });
      resolver.setServers(['10.96.0.10']);
      setTimeout(() => resolver.cancel(), 200);
      return (await resolver.resolve4('kubernetes.default.svc.cluster.local')).includes('10.96.0.1');
    });
  },

  async learnerIsPromoted(): Promise<void> {
    const { members } = JSON.parse(await etcd('/v3/cluster/member/list')) as {
      members: { ID: string; isLearner?: boolean }[];
    };
    await until(() => etcd('/v3/cluster/member/promote', { ID: members.find(({ isLearner }) => isLearner)?.ID }));
  },

  async hasRoles({ address }: Subject): Promise<void> {
    await until(() => api('/apis/rbac.authorization.k8s.io/v1/clusterroles/cluster-admin', { address }));
  },

  async votesAndServes({ name, address }: Subject): Promise<void> {
    await until(async () => {
      const { members } = JSON.parse(await etcd('/v3/cluster/member/list')) as {
        members: { name?: string; isLearner?: boolean }[];
      };
      return members.some((member) => member.name === name && !member.isLearner);
    });
    await until(() => api('/readyz', { address }));
  },

  async settled(): Promise<void> {
    await until(async () =>
      (JSON.parse(await api('/api/v1/namespaces/kube-system/pods')) as PodList).items.every(isReady),
    );
  },
};

process.on('message', ({ id, condition, subject }: Question) => {
  const answer = (message: Answer): void => void process.send?.(message);
  conditions[condition](subject).then(
    (value) => answer({ id, value: value ?? undefined }),
    (error: unknown) => answer({ id, error: `${condition}: ${String(error)}` }),
  );
});
process.on('disconnect', () => process.exit());
process.send?.('ready');
