import { readFileSync } from 'node:fs';
import { loadInit } from '../../../src/config/load-init.ts';
import { loadJoin } from '../../../src/config/load-join.ts';
import { validateFile } from '../../../src/config/validate.ts';
import { Failure } from '../../../src/model/failure.ts';
import type { Finding } from '../../../src/model/finding.ts';
import { DEFAULT_ROUTES, fakeHost, type FakeHostOptions } from '../support/fake-host.ts';

export const TOKEN = 'k3x9qa.7f2m0c4v8b1n6z5w';
export const PIN = `sha256:${'ab12'.repeat(16)}`;
export const KEY = 'c0de'.repeat(16);

export const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}.yaml`, import.meta.url), 'utf8');

/** A document whose body starts on line 3. */
export const doc = (kind: string, body = '', version = 'v1beta4') =>
  `apiVersion: kubeadm.k8s.io/${version}\nkind: ${kind}Configuration\n${body}\n`;

/** A host with a default route, a kubelet of 1.33.4, and the text as c.yaml in the working directory. */
export function hostWith(text: string | Buffer = '', options: FakeHostOptions = {}) {
  return fakeHost({
    programs: { kubelet: () => ({ stdout: 'Kubernetes v1.33.4\n' }) },
    ...options,
    files: { '/proc/net/route': DEFAULT_ROUTES, '/root/c.yaml': text, ...options.files },
  });
}

export const initFrom = (text?: string | Buffer, flags = {}, options?: FakeHostOptions) =>
  loadInit(hostWith(text, options), { config: text === undefined ? undefined : 'c.yaml', ...flags });

export const joinFrom = (text?: string, flags = {}, endpoint?: string) =>
  loadJoin(hostWith(text), { config: text === undefined ? undefined : 'c.yaml', ...flags }, endpoint);

/** Each finding on one line, whether it was thrown or returned. */
export async function linesOf(loading: Promise<{ findings: Finding[] }>): Promise<string[]> {
  const { findings } = await loading.catch((error) => {
    if (error instanceof Failure && error.kind === 'invalid') return error;
    throw error;
  });
  return findings.map(({ severity, id, cause, remedies }) =>
    [`${severity} ${id} ${cause}`, ...remedies.map((remedy) => ('text' in remedy ? remedy.text : ''))].join(' => '),
  );
}

export const validationOf = (text: string | Buffer) => linesOf(validateFile(hostWith(text), 'c.yaml'));
