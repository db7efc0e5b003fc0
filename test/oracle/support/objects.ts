// The objects that init leaves in a cluster, as the API server stores them.
import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { initCluster, type ConfigOverrides, type Tool } from '../../lab/cluster.ts';
import { eventually } from '../../lab/eventually.ts';
import type { Host, HostOptions } from '../../lab/host.ts';
import type { Lab } from '../../lab/lab.ts';
import { allowForObjects } from './differences.ts';
import { describePem, fromYaml } from './snapshot.ts';

export interface Scenario {
  host?: HostOptions;
  config?: ConfigOverrides;
  args?: string[];
}

const KINDS = [
  'nodes,configmaps,secrets,serviceaccounts,services,deployments,daemonsets',
  'roles,rolebindings,clusterroles,clusterrolebindings',
].join();
const HASH = 'kubeadm.kubernetes.io/component-config.hash';
const CONTROLLERS_CONFIG_MAPS = /^(kube-root-ca|extension-apiserver|kube-apiserver-legacy)/;

/** What Kubernetes makes by itself, each thing in its own time. */
function isBuiltIn({ kind, metadata: { name } }) {
  if (kind === 'ServiceAccount') return !['coredns', 'kube-proxy'].includes(name);
  return kind === 'ConfigMap' && CONTROLLERS_CONFIG_MAPS.test(name);
}

function describeEntry(key: string, text: string) {
  if (key === 'Corefile') return text;
  if (key.startsWith('jws-')) return text.replace(/[^.]+$/, 'SIGNATURE');
  if (key !== 'kubeconfig') return fromYaml(text);
  const { preferences: _alwaysEmpty, ...document } = fromYaml(text);
  const { cluster } = document.clusters[0];
  cluster['certificate-authority-data'] = describePem(atob(cluster['certificate-authority-data']));
  return document;
}

function describeSecret(key: string, encoded: string) {
  if (key === 'expiration') return `in ${Math.round((Date.parse(atob(encoded)) - Date.now()) / 3600e3)} h`;
  // The uploaded certificates are sealed, and the secret of the token that times them is random.
  return key.includes('.') || key === 'token-secret' ? encoded.length > 0 : atob(encoded);
}

function describe({ apiVersion: _version, kind, metadata, status: _status, ...body }) {
  const { labels, annotations, ownerReferences } = metadata;
  if (annotations?.[HASH]) {
    const hash = createHash('sha256').update(Object.values(body.data).join('')).digest('hex');
    annotations[HASH] = annotations[HASH] === `sha256:${hash}` ? 'right' : 'wrong';
  }
  if (body.data) {
    const describeOne = kind === 'Secret' ? describeSecret : describeEntry;
    body.data = Object.fromEntries(
      Object.entries<string>(body.data).map(([key, text]) => [key, describeOne(key, text)]),
    );
  }
  return { labels, annotations, owners: ownerReferences?.map(({ uid: _uid, ...owner }) => owner), ...body };
}

async function objectsOf(host: Host) {
  const listing = await host.kubectl('get', KINDS, '-A', '-l', '!kubernetes.io/bootstrapping', '-o', 'json');
  let text = listing.replaceAll(host.address, 'ADDRESS');
  for (const [, id] of text.matchAll(/"name": "bootstrap-token-(?!abcdef)(\w+)"/g)) {
    text = text.replaceAll(id!, 'random').replaceAll(btoa(id!), btoa('random'));
  }
  const objects = JSON.parse(text).items.filter((object) => !isBuiltIn(object));
  const idOf = ({ kind, metadata: { namespace, name } }) => `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
  return Object.fromEntries(objects.map((object) => [idOf(object), describe(object)]));
}

/** Runs a real init with each tool, and compares once the controllers have added their part. */
export async function expectSameObjects(lab: Lab, { host: options, config = {}, args }: Scenario) {
  const init = {
    nodeRegistration: { name: 'cp' },
    bootstrapTokens: [{ token: 'abcdef.7f2m0c4v8b1n6z5w' }],
    ...config.init,
  };
  const bringUp = async (tool: Tool) => {
    const host = await lab.host(tool, options);
    await initCluster(host, { tool, args, config: { ...config, init } });
    return host;
  };
  const hosts = await Promise.all([bringUp('kubeadm'), bringUp('nodeboot')]);
  await eventually(
    async () => {
      const [theirs, ours] = await Promise.all(hosts.map(objectsOf));
      expect(theirs).toHaveProperty(['ConfigMap kube-system/kubeadm-config']);
      allowForObjects(theirs, ours);
      expect(ours).toEqual(theirs);
    },
    { intervalMs: 2000, timeoutMs: 90_000 },
  );
}
