import { expect } from 'vitest';
import { workloadImage } from '../../lab/disks.ts';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';

export async function doctor(host: Host, ...args: string[]) {
  const { status, stdout, output } = await host.nodeboot('doctor', '--json', ...args);
  const { findings = [], examinations = [] } = JSON.parse(stdout);
  const errors = findings.filter(({ severity }) => severity === 'error').map(({ id }) => id);
  expect(status, output).toBe(errors.length > 0 ? 1 : 0);
  expect(output).not.toContain('doctor-incomplete');
  if (process.env.NODEBOOT_FAULTS_VERBOSE) console.log(output.replace(stdout, ''));
  return { findings, examinations, errors, output };
}

/** Waits until doctor has a finding with this id about that, and gives all that it says as one text. */
export function diagnosis(host: Host, id: string, about = ''): Promise<string> {
  return eventually(
    async () => {
      const { findings, output } = await doctor(host);
      const found = findings.find((finding) => finding.id === id && finding.cause.includes(about));
      expect(found, output).toBeDefined();
      return JSON.stringify(found);
    },
    { intervalMs: 2000 },
  );
}

export async function expectNoError(host: Host): Promise<void> {
  const { errors, output } = await doctor(host);
  expect(errors, output).toEqual([]);
}

export async function apply(host: Host, ...items: object[]): Promise<void> {
  const argv = ['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', 'apply', '--validate=false', '-f', '-'];
  await eventually(() => host.must(argv, { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) }));
}

export function container(name: string, script: string, fields = {}) {
  return { name, image: workloadImage, command: ['sh', '-c', script], ...fields };
}

export function pod(name: string, nodeName: string, spec: object) {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name },
    spec: { nodeName, terminationGracePeriodSeconds: 0, ...spec },
  };
}

export function waitingForDatabase(nodeName: string) {
  const script = 'until timeout 3 nslookup db.default.svc.cluster.local; do echo waiting for db; sleep 1; done';
  return pod('shop', nodeName, {
    initContainers: [container('wait-for-db', script)],
    containers: [container('web', 'sleep 1d')],
  });
}

export function crashingAfterInit(nodeName: string) {
  return pod('mailer', nodeName, {
    initContainers: [container('migrate', 'true')],
    containers: [container('smtp', 'echo "stale lock file"; exit 3')],
  });
}

/** The host's own systemd, started as an image would start it. */
export function systemdBesidePause(nodeName: string) {
  const script = 'cd /os; ln -sf usr/lib usr/lib64 .; exec chroot /os /usr/sbin/init';
  return pod('appliance', nodeName, {
    shareProcessNamespace: true,
    containers: [container('os', script, { volumeMounts: [{ name: 'usr', mountPath: '/os/usr', readOnly: true }] })],
    volumes: [{ name: 'usr', hostPath: { path: '/usr' } }],
  });
}

export function claim(name: string, spec = {}) {
  const wants = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '5Gi' } } };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name }, spec: { ...wants, ...spec } };
}

export function hostPathVolume(name: string, path: string) {
  const spec = {
    storageClassName: 'manual',
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteOnce'],
    hostPath: { path },
  };
  return { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec };
}
