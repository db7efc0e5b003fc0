import { certsPhase } from '../../../phases/shared/certs.ts';
import { controlPlanePhase, etcdPhase } from '../../../phases/shared/control-plane.ts';
import { kubeconfigPhase } from '../../../phases/shared/kubeconfig.ts';
import { loadInit } from '../../../src/config/load-init.ts';
import type { Finding } from '../../../src/model/finding.ts';
import { toYaml } from '../../../src/model/yaml.ts';
import type { PhaseResult } from '../../../src/pipeline/events.ts';
import { forRepair } from '../../../src/pipeline/phase.ts';
import { runWorkflow } from '../../../src/pipeline/runner.ts';
import { readCertificate } from '../../../src/pki/certificate.ts';
import { issueAuthority } from '../../../src/pki/issue.ts';
import { createKeyMaker, generateKey } from '../../../src/pki/key-maker.ts';
import { openJournal } from '../../../src/state/journal.ts';
import { DEFAULT_ROUTES, fakeContext, fakeHost } from '../support/fake-host.ts';

export const PKI = '/etc/kubernetes/pki';
const filePhases = [certsPhase, kubeconfigPhase, etcdPhase, controlPlanePhase];

/** The context of the file phases on a fake host. Keys are ECDSA, which is quick, unless `cluster` says otherwise. */
export async function contextOn(host = fakeHost(), { cluster = {}, init = {}, ...overrides } = {}) {
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const documents = [
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion: 'v1.34.3',
      encryptionAlgorithm: 'ECDSA-P256',
      ...cluster,
    },
    { apiVersion, kind: 'InitConfiguration', ...init },
  ];
  const files = { '/c.yaml': documents.map(toYaml).join('---\n'), '/proc/net/route': DEFAULT_ROUTES };
  const loaded = await loadInit(fakeHost({ files }), { config: '/c.yaml' });
  const { nodeRegistration: node, localAPIEndpoint, timeouts, patches } = loaded.init;
  return {
    ...fakeContext(host),
    settings: { ...loaded, node, localAPIEndpoint, timeouts, patchesDirectory: patches?.directory },
    origins: loaded.origins,
    keys: createKeyMaker(2),
    kubeconfigDir: '/etc/kubernetes',
    overwrite: true,
    renewals: [],
    journal: await openJournal(host.files),
    ...overrides,
  };
}

/** Runs the file phases side by side, as init does, and gives those that changed something. */
export async function converge(host, options = {}) {
  const context = await contextOn(host, options);
  const results: PhaseResult[] = [];
  const findings: Finding[] = [];
  const emit = (event) => {
    if (event.type === 'ended') results.push(event.result);
    if (event.type === 'finding') findings.push(event.finding);
  };
  const workflow = { command: 'init', phases: filePhases };
  await runWorkflow(context.overwrite ? workflow : forRepair(workflow), context, { host, emit, stop: () => {} });
  const named = (status) => results.flatMap((result) => (result.status === status ? [result.name] : [])).sort();
  return { changed: named('changed'), skipped: named('skipped'), findings };
}

export async function convergedHost(options = {}) {
  const host = fakeHost();
  await converge(host, options);
  return host;
}

/** A CA's certificate that no other has. */
export async function newCa() {
  return issueAuthority('kubernetes', await generateKey('ECDSA-P256'), { now: Date.now(), validForMs: 1e12 });
}

export async function certificateAt(host, path: string) {
  return readCertificate(await host.files.read(path))!;
}

/** The same disk at another time. */
export function later(host, ms: number) {
  return { ...host, clock: { ...host.clock, now: () => host.clock.now() + ms } };
}

export function failsWith(id: string, cause: string | RegExp = '') {
  return (error) => {
    const [finding] = error.findings ?? [];
    const fits = typeof cause === 'string' ? finding?.cause.includes(cause) : cause.test(finding?.cause);
    return finding?.id === id && fits;
  };
}
