import { expect, test } from 'vitest';
import { createPreviewHost } from '../../../src/host/preview-host.ts';
import { maskFile } from '../../../src/model/mask-file.ts';
import { differenceEvidence } from '../../../src/node/set-up/compare.ts';
import { fakeHost } from '../support/fake-host.ts';

const MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';

test.each([
  [MANIFEST, 'env:\n- value: |\n    PLANTED\n  name: ANY\n# value: PLANTED\nkept: 1', 'kept: 1'],
  [MANIFEST, '{"env": [{"name": "ANY", "value": "PLANTED"}], "kept": 1}', 'kept: 1'],
  [MANIFEST, 'command:\n- --oidc-client-secret=a PLANTED\n- --v=2\n---\nenv: [{name: A, value: PLANTED}]', '--v=2'],
  [MANIFEST, 'env:\n- name: ANY\n value: PLANTED\n\t[', 'not valid YAML'],
  ['/etc/default/kubelet', 'A=PLANTED\nexport B="a\nPLANTED"\n# C=PLANTED\nKUBELET_EXTRA_ARGS=--v=2', 'ARGS=--v=2'],
  ['/etc/nodeboot/kubelet.env', 'HTTPS_PROXY="http://me:a PLANTED@proxy:3128"', '"http://***@proxy:3128"'],
  ['/etc/systemd/system/kubelet.service', 'Environment=A=PLANTED "B=a PLANTED" GOGC=50', 'A=*** "B=***" GOGC=50'],
  ['/var/lib/kubelet/config.yaml', 'staticPodURLHeader: {Authorization: [PLANTED], X-Any: [PLANTED]}', 'X-Any'],
  ['/etc/default/kubelet', 'KUBELET_EXTRA_ARGS="--manifest-url-header=X:a PLANTED --v=2"', 'header=*** --v=2"'],
  ['/etc/default/kubelet', 'KUBELET_EXTRA_ARGS="--a-key=/a.key --b-key=PLANTED"', '"--a-key=/a.key --b-key=***"'],
  ['/etc/default/kubelet', `KUBELET_EXTRA_ARGS="--x-password 'a -PLANTED' --v 2"`, '"--x-password *** --v 2"'],
  ['/etc/default/kubelet', 'KUBELET_EXTRA_ARGS="--node-labels a=b" ANY=PLANTED', 'a=b" ANY=***'],
  ['/etc/default/kubelet', 'TZ=UTC; export GOGC=1 ANY=PLANTED\ntrue && readonly B=PLANTED', 'GOGC=1 ANY=***'],
  ['/etc/systemd/system/kubelet.service', 'Environment="KUBELET_EXTRA_ARGS=--x-password PLANTED"', 'password ***"'],
  ['/etc/systemd/system/kubelet.service', 'ExecStart=kubelet --x-password \\\n PLANTED --v=2', '--v=2'],
  [MANIFEST, 'containers: [{command: [sh, -c, "x --password PLANTED --v=2; A=PLANTED y"]}]', '--v=2'],
  [
    '/p/etcd+json.json',
    '[{"op":"add","path":"/spec/containers/0/env/-","value":{"name":"A","value":"PLANTED"}}]',
    'name: A',
  ],
  ['/p/etcd+json.yaml', '- {op: add, path: /spec/containers/0/env, value: [{name: A, value: PLANTED}]}', 'name: A'],
  ['/p/etcd+json.yaml', '- {op: replace, path: /spec/containers/0/env/1/value, value: PLANTED}', 'env/1/value'],
  ['/var/log/kubelet.log', 'EnvVar{Name:ANY,Value:a, PLANTED,ValueFrom:nil,}', 'Name:ANY,Value:***,ValueFrom'],
])('masks %s: %j', (path, text, kept) => {
  expect(maskFile(path, text)).not.toContain('PLANTED');
  expect(maskFile(path, text)).toContain(kept);
});

test("a preview shows a file's change of meaning, with no variable's value and no secret argument", async () => {
  const real = fakeHost({ files: { [MANIFEST]: 'z: 1\na: 1\n' } });
  const host = createPreviewHost(real, real.disk);
  await host.files.write(MANIFEST, 'a: 1\nenv:\n- {name: VAULT, value: PLANTED}\nz: 1\n', 0o600);
  await host.processes.change(['login', '--password', 'a PLANTED']);
  const { files, actions } = await host.preview();
  const changed = files[0]?.diff?.split('\n').filter((line) => /^[+-]/.test(line));
  expect(changed).toEqual(['+env:', '+- name: VAULT', '+  value: "***"']);
  expect(actions).toEqual([{ kind: 'command', summary: "run login --password '***'" }]);
});

test('a difference of settings names a variable, and not its value', () => {
  const after = [{ name: 'VAULT_ADDR', value: 'PLANTED' }];
  expect(differenceEvidence([{ field: 'apiServer.extraEnvs', before: undefined, after }])[0]?.lines).toEqual([
    'apiServer.extraEnvs: unset → [{"name":"VAULT_ADDR","value":"***"}]',
  ]);
});

test.each(['-', '--a ', '--a="', '--a-key ', ' ', 'a'])('gets through a log of megabytes of %j', (unit) => {
  expect(maskFile('/var/log/kubelet.log', `${unit.repeat(2e6 / unit.length)}\n\n-end`)).toMatch(/-end$/);
});
