import { expect, test } from 'vitest';
import { sharedLab } from '../lab/fixture.ts';

const shared = sharedLab((lab) => lab.host('cp', { init: 'openrc' }));

const head = 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nnetworking:\n';
const cases = [
  { what: 'an unknown flag', args: ['init', '--pod-netwrk-cidr=10.244.0.0/16'], names: [/pod-netwrk-cidr/] },
  { what: 'a bad value of a flag', args: ['init', '--service-cidr=10.96.0.0/99'], names: [/--service-cidr/] },
  {
    what: 'a bad token',
    args: ['join', '10.77.0.1:6443', '--token=short', '--discovery-token-unsafe-skip-ca-verification'],
    names: [/--token/],
  },
  { what: 'an unknown phase to skip', args: ['init', '--skip-phases=addons'], names: [/addons/] },
  {
    what: 'a bad value in the file',
    file: `${head}  podSubnet: 10.244.0.0/99\n`,
    names: [/networking\.podSubnet/, /(line |:)4\b/],
  },
  {
    what: 'a value of the wrong type',
    file: `${head}  dnsDomain: [a]\n`,
    names: [/networking\.dnsDomain/, /(line |:)4\b/],
  },
];

test.for(cases)('$what gets exit status 3 and its name, and nothing is written', async ({ args, file, names }) => {
  const host = shared();
  await host.write('/tmp/bad.yaml', file ?? '');
  const disk = () =>
    host.must('find /etc /var/lib /usr/local /root -not -path "/var/lib/containerd*" -printf "%p %T@\\n"');
  const before = await disk();

  const { status, stdout, stderr } = await host.nodeboot(...(args ?? ['init', '--config', '/tmp/bad.yaml']));

  expect({ status, stdout }).toEqual({ status: 3, stdout: '' });
  for (const name of names) expect(stderr).toMatch(name);
  expect(await disk()).toBe(before);
});
