import type { Pod } from 'kubernetes-types/core/v1';
import { manifestPath, STATIC_PODS } from '../../../src/model/paths.ts';
import { toYaml } from '../../../src/model/yaml.ts';
import { readInstalledNode } from '../../../src/state/installed-node.ts';
import { staticPod } from '../../../src/node/static-pod.ts';
import { fakeHost, fakeContext, type FakeHostOptions } from '../support/fake-host.ts';
import { cluster, settingsOf } from './support.ts';

export const EXTERNAL = 'etcd: {external: {endpoints: ["https://192.0.2.99:2379"]}}\n';

/** A control plane at 192.0.2.10. Each file of the PKI that its pods name holds its own path. */
export async function controlPlane(body = '', options: FakeHostOptions = {}) {
  const settings = await settingsOf(cluster(body));
  const pods: Record<string, Pod> = {};
  for (const name of STATIC_PODS.filter((pod) => pod !== 'etcd' || settings.cluster.etcd.local)) {
    pods[manifestPath(name)] = await staticPod({ host: fakeHost(), settings }, name);
  }
  const named = JSON.stringify(pods).match(/\/etc\/kubernetes\/[\w/-]+\.(crt|key|pub|conf)/g)!;
  const files = {
    ...Object.fromEntries(named.map((path) => [path, path])),
    ...Object.fromEntries(Object.entries(pods).map(([path, pod]) => [path, toYaml(pod)])),
    ...options.files,
  };
  const host = fakeHost({ ...options, files });
  return { ...fakeContext(host), settings, installed: (await readInstalledNode(host))! };
}

export function podYaml(container: object, mounts: Record<string, string>) {
  const volumeMounts = Object.keys(mounts).map((mountPath, at) => ({ name: `v${at}`, mountPath }));
  const volumes = Object.values(mounts).map((path, at) => ({ name: `v${at}`, hostPath: { path } }));
  return toYaml({ kind: 'Pod', spec: { containers: [{ name: 'other', ...container, volumeMounts }], volumes } });
}
