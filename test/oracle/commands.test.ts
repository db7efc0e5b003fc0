import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sharedLab } from '../lab/fixture.ts';
import { benchHost, CONFIG, runBoth, type Case } from './support/bench.ts';
import { describeKubeconfig, fromYaml } from './support/snapshot.ts';

const host = sharedLab(benchHost);

const given = `for phase in certs kubeconfig; do $KUBEADM init phase $phase all --config ${CONFIG}; done`;
const externalEtcd = { etcd: { external: { endpoints: ['http://10.77.0.21:2379'] } } };

/** What kubeadm printed, then what nodeboot did. */
async function outputs(testCase: Case, ...args: string[]) {
  const results = await runBoth(host(), testCase, [...args, '--config', CONFIG]);
  return [results.kubeadm, results.nodeboot].map(({ outputPath }) => readFileSync(outputPath, 'utf8'));
}

test.each([
  ['an endpoint and SANs', { controlPlaneEndpoint: 'api.example', apiServer: { certSANs: ['192.0.2.1'] } }],
  ['external etcd', externalEtcd],
])('certs generate-csr, with %s', async (_name, cluster) => {
  const args = ['certs', 'generate-csr', '--config', CONFIG, '--cert-dir=/srv/out/pki', '--kubeconfig-dir=/srv/out'];
  const { kubeadm, nodeboot } = await runBoth(host(), { cluster }, args);
  expect(kubeadm.files).toHaveProperty(['/srv/out/pki/apiserver.csr']);
  // The kubelet's API server is the local one, as after init.
  const clusterOf = (name: string) => kubeadm.files[`/srv/out/${name}.conf`]!.content.clusters[0].cluster;
  clusterOf('kubelet').server = clusterOf('scheduler').server;
  expect(nodeboot.files).toEqual(kubeadm.files);
});

const gaps = `${given}; rm /etc/kubernetes/super-admin.conf /etc/kubernetes/pki/front-proxy-ca.key`;

test.each([
  ['json', { given: gaps }],
  ['yaml', { given, cluster: externalEtcd }],
])('certs check-expiration -o %s', async (form, testCase) => {
  const [theirs, ours] = (await outputs(testCase, 'certs', 'check-expiration', '-o', form)).map(fromYaml);
  for (const entry of [...theirs.certificates, ...theirs.certificateAuthorities]) {
    entry.residualTime = expect.closeTo(entry.residualTime, -3);
  }
  expect(ours).toEqual(theirs);
});

test('certs check-expiration, as a table', async () => {
  const texts = await outputs({ given: gaps }, 'certs', 'check-expiration');
  const [theirs, ours] = texts.map((text) => text.replace(/ +$/gm, '').trim());
  expect(ours).toBe(theirs);
});

test.each([
  [['--client-name=Ana María', '--org=dev,ops', '--org', 'audit', '--validity-period=12h']],
  [['--client-name', 'ci']],
  [['--client-name=ci', '--token=abc']],
])('kubeconfig user %j', async (flags) => {
  const cluster = { controlPlaneEndpoint: 'api.example', clusterName: 'one', certificateValidityPeriod: '100h' };
  const [theirs, ours] = await outputs({ given, cluster }, 'kubeconfig', 'user', ...flags);
  expect(describeKubeconfig(ours!)).toEqual(describeKubeconfig(theirs!));
});

test('certs certificate-key gives a key that kubeadm takes', async () => {
  const [key, next] = (await host().must('nodeboot certs certificate-key; nodeboot certs certificate-key')).split('\n');
  expect(key).not.toBe(next);
  await host().write(
    '/root/key.yaml',
    `apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\ncertificateKey: "${key}"\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3`,
  );
  expect(await host().must('kubeadm config validate --config /root/key.yaml')).toBe('ok');
});

const TEMPLATES = [
  'jsonpath={.certificates[?(@.residualTime<604800.0)]}',
  'jsonpath={.certificates[?(@.residualTime>604800.0)].name}',
  'jsonpath={.certificates[?(@.name=="apiserver")].expirationDate}',
  'jsonpath={.certificates[?(@.missing==true)]}',
  'jsonpath={range .certificates[*]}{.name}{"\\t"}{.missing} {.caName}{"\\n"}{end}',
  "jsonpath={$.certificates[-1].name}|{.certificates[0:2].name}|{.certificates[0,2].name}|{['kind']}|{'}'}{.absent}",
  'jsonpath={.certificateAuthorities..name}',
  'jsonpath={.certificates[*].expirationDate}',
  'jsonpath=.kind',
  'jsonpath-as-json={.certificateAuthorities[*].name}',
  'go-template={{range .certificates}}{{if and (not .missing) (gt .residualTime 9)}}{{printf "%-26s" .name}}{{.expirationDate}}\n{{end}}{{end}}',
  'go-template={{len .certificates}} {{(index .certificates 0).name}} {{.absent}} {{exists . "kind"}} {{base64decode "aGk="}}',
  'template={{range .certificates}}{{if .missing}}{{.}}{{end}}{{end}}',
  'jsonpath={.certificates[99]}',
  'jsonpath={kind}',
  'jsonpath={.kind[*]}',
  'jsonpath={.certificates[0:99].name}',
  'jsonpath={.certificates[-2:].name} {.certificates[::4].name}',
  'go-template={{exists . "certificates" 0 "name"}}',
  'go-template={{nope}}',
];

test('templates give the same bytes, or fail in both', async () => {
  await runBoth(host(), { given: gaps }, ['version']);
  const command = ['certs', 'check-expiration', '--config', CONFIG];
  const cases = [
    ...TEMPLATES.map((template) => [...command, '-o', template]),
    ...['jsonpath={.absent}', 'go-template={{.absent}}'].map((one) => [
      ...command,
      '-o',
      one,
      '--allow-missing-template-keys=false',
    ]),
  ];
  const resultOf = async (argv: string[]) => {
    const { status, stdout } = await host().run(argv);
    return status === 0 ? stdout : 'failed';
  };
  for (const args of cases) {
    const [theirs, ours] = await Promise.all(['kubeadm', 'nodeboot'].map((tool) => resultOf([tool, ...args])));
    expect.soft(ours, args.at(-1)).toBe(theirs);
  }
});
