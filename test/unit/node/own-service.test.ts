import { expect, test } from 'vitest';
import { hostToJoin, World } from '../support/simulation/world.ts';

const UNIT = '/etc/systemd/system/kubelet.service';
const PACKAGED = '/usr/lib/systemd/system/kubelet.service';
const JOINS = '--kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml';
const ALL = `${JOINS} --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS`;
const unit = (command: string, more = '') => `[Service]\nExecStart=${command}\n${more}`;
const TAINT = { 'node-taints': ['a=b:NoSchedule'] };

const { state, flags } = await hostToJoin();

async function join(files: Record<string, string>, more = {}) {
  const world = new World(state);
  for (const [path, text] of Object.entries({ '/usr/bin/kubelet': '', '/opt/start': '', ...files }))
    await world.files.write(path, text, 0o755);
  const { ids: all, failure } = await world.run('join', { ...flags, ...more });
  const ids = failure?.findings.map(({ id }) => `error ${id}`) ?? all;
  return { ids, isKept: Object.entries(files).every(([path, text]) => world.read(path) === text) };
}

test.for<[string, Record<string, string>, object, string]>([
  ['a script', { [UNIT]: unit('/opt/start') }, {}, 'service-kept'],
  [
    'a host name by specifier',
    { [UNIT]: unit(`/usr/bin/kubelet ${JOINS} --hostname-override=%H`) },
    {},
    'service-kept',
  ],
  [
    'the same taint',
    { [UNIT]: unit(`/usr/bin/kubelet ${JOINS} --register-with-taints=a=b:NoSchedule`) },
    TAINT,
    'service-kept',
  ],
  ['no such taint', { [UNIT]: unit(`/usr/bin/kubelet ${JOINS}`) }, TAINT, 'error service-unusable'],
  [
    'the same, without preflight',
    { [UNIT]: unit(`/usr/bin/kubelet ${JOINS}`) },
    { ...TAINT, 'skip-phases': ['preflight'] },
    'error service-unusable',
  ],
  ['no kubeconfig', { [UNIT]: unit('/usr/bin/kubelet --max-pods=5') }, {}, 'error service-unusable'],
  [
    'a later flag for taints',
    { '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--register-with-taints=c:NoSchedule' },
    TAINT,
    'error service-unusable',
  ],
  [
    "a package's old flags",
    { [PACKAGED]: unit('/usr/bin/kubelet --kubeconfig=/etc/kubernetes/old') },
    {},
    'service-replaced',
  ],
])('a kubelet service with %s', async ([, files, more, id]) => {
  expect(await join(files, more)).toEqual({ ids: expect.arrayContaining([id]), isKept: true });
});

test('a unit with flags of its own is kept although it discards the log', async () => {
  const more = 'EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\nStandardOutput=null\n';
  const { ids, isKept } = await join({ [UNIT]: unit(`/usr/bin/kubelet ${ALL} --max-pods=5`, more) });
  expect({ isKept, refusals: ids.filter((id) => /error|replaced/.test(id)) }).toEqual({ isKept: true, refusals: [] });
});
