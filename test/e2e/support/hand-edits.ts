// What operators edit into a control plane by hand: encryption, audit, admission and OIDC, a quota and `maxPods`.
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';

export const ENCRYPTION = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers: [{ aescbc: { keys: [{ name: one, secret: ${Buffer.alloc(32, 7).toString('base64')} }] } }, { identity: {} }]
`;
const MANIFESTS = '/etc/kubernetes/manifests';
const OIDC_CA = '/etc/ssl/certs/oidc.pem';
export const EDITED_FILES = {
  '/srv/secret/encryption.yaml': ENCRYPTION,
  '/srv/audit/policy.yaml': 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [create]}]\n',
  '/srv/admission/admission.yaml': `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins: [{name: PodSecurity, path: linked/podsecurity.yaml}]
`,
  '/srv/admission/v1/podsecurity.yaml': `apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
defaults: {warn: restricted}
`,
};
const EDITED_FLAGS = [
  '--encryption-provider-config=/enc/encryption.yaml',
  '--audit-policy-file=/audit/policy.yaml',
  '--audit-log-path=/logs/audit.log',
  '--admission-control-config-file=/admission/admission.yaml',
  '--oidc-issuer-url=https://127.0.0.1:5556',
  '--oidc-client-id=kubernetes',
  `--oidc-ca-file=${OIDC_CA}`,
];
const EDITED_MOUNTS = { enc: '/srv/secret', audit: '/srv/audit', logs: '/var/log/audit', admission: '/srv/admission' };
const QUOTA = '--quota-backend-bytes=4294967296';

export async function editYaml(host: Host, path: string, edit: (document) => void) {
  const document = parse(await host.read(path));
  edit(document);
  await host.write('/root/edited', stringify(document), 0o600);
  await host.must(['mv', '/root/edited', path]);
}

export function commandLineOf(host: Host, program: string) {
  return host.must(`tr '\\0' ' ' </proc/$(pidof ${program})/cmdline`);
}

/** The host has `EDITED_FILES` and systemd. It gets the Secret `sealed`, which is stored encrypted. */
export async function editByHand(cp: Host): Promise<void> {
  await cp.must(
    `mkdir -m 750 /var/log/audit; ln -s v1 /srv/admission/linked; cp /etc/kubernetes/pki/ca.crt ${OIDC_CA}`,
  );
  await editYaml(cp, '/var/lib/kubelet/config.yaml', (config) => (config.maxPods = 200));
  await editYaml(cp, `${MANIFESTS}/etcd.yaml`, ({ spec }) => spec.containers[0].command.push(QUOTA));
  await editYaml(cp, `${MANIFESTS}/kube-apiserver.yaml`, ({ spec }) => {
    spec.containers[0].command.push(...EDITED_FLAGS);
    for (const [name, path] of Object.entries(EDITED_MOUNTS)) {
      spec.containers[0].volumeMounts.push({ name, mountPath: `/${name}` });
      spec.volumes.push({ name, hostPath: { path, type: 'Directory' } });
    }
  });
  await cp.must('systemctl restart kubelet');
  await eventually(
    async () => {
      expect(await commandLineOf(cp, 'etcd')).toContain(QUOTA);
      expect(await commandLineOf(cp, 'kube-apiserver')).toContain(OIDC_CA);
      await cp.kubectl('create', 'secret', 'generic', 'sealed', '--from-literal=word=open');
    },
    { timeoutMs: 240_000 },
  );
  expect(await cp.etcdctl('get', '/registry/secrets/default/sealed')).toContain('k8s:enc:aescbc');
}

/** By the processes that run, and not by their files. */
export async function expectEditsHold(cp: Host): Promise<void> {
  expect(await cp.kubectl('get', 'secret', 'sealed', '-o', 'jsonpath={.data.word}')).toBe(btoa('open'));
  expect((await commandLineOf(cp, 'kube-apiserver')).split(' ')).toEqual(expect.arrayContaining(EDITED_FLAGS));
  expect(await commandLineOf(cp, 'etcd')).toContain(QUOTA);
  const configz = await eventually(() => cp.kubectl('get', '--raw', `/api/v1/nodes/${cp.name}/proxy/configz`));
  expect(JSON.parse(configz).kubeletconfig.maxPods).toBe(200);
  const name = `audited-${Date.now()}`;
  await cp.kubectl('create', 'configmap', name);
  await eventually(() => cp.must(['grep', '-q', name, '/var/log/audit/audit.log']));
}
