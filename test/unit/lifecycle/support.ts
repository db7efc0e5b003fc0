import { requestedSettings } from '../../../src/node/set-up/init.ts';
import { loadReconfigure } from '../../../src/lifecycle/reconfigure/input.ts';
import { DEFAULT_ROUTES, fakeHost } from '../support/fake-host.ts';

const header = (kind: string) => `apiVersion: kubeadm.k8s.io/v1beta4\nkind: ${kind}\n`;
export const cluster = (body = '') => `${header('ClusterConfiguration')}${body}\n---\n`;
export const init = (body: string) => `${header('InitConfiguration')}${body}\n---\n`;

/** A configuration as it is read on a host at 192.0.2.10 whose kubelet is 1.34.3. */
export async function inputOf(text?: string, flags = {}) {
  const host = fakeHost({
    files: { '/proc/net/route': DEFAULT_ROUTES, '/root/c.yaml': text ?? '' },
    programs: { kubelet: () => ({ stdout: 'Kubernetes v1.34.3' }) },
  });
  return loadReconfigure(host, { config: text && '/root/c.yaml', ...flags });
}

export async function settingsOf(text?: string) {
  return requestedSettings(await inputOf(text));
}
