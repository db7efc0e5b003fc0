import { expect, test } from 'vitest';
import { podCgroups } from '../../../src/lifecycle/pod-cgroups.ts';
import { fakeHost } from '../support/fake-host.ts';

const [UID, OTHER] = ['a'.repeat(32), 'b'.repeat(32)];

test.each([
  [
    'v1',
    (uid) => `9:memory:/kubepods/burstable/pod${uid}/c1\n4:pids:/kubepods/burstable/pod${uid}/c1\n0::/\n`,
    `/pids/kubepods/burstable/pod${UID}`,
  ],
  [
    'v2 with systemd',
    (uid) => `0::/kubepods.slice/kubepods-burstable-pod${uid}.slice/cri-containerd-c1.scope\n`,
    `/kubepods.slice/kubepods-burstable-pod${UID}.slice`,
  ],
])("a pod's cgroup is found on %s, and no other pod's", async (_name, table, directory) => {
  const entries = [UID, UID, OTHER].flatMap((uid, at) => [
    [`/proc/${at + 50}/stat`, `${at + 50} (pause) S 1`],
    [`/proc/${at + 50}/cgroup`, table(uid)],
  ]);
  const { files } = fakeHost({ files: Object.fromEntries(entries) });
  expect(await podCgroups(files, [UID])).toEqual([`/sys/fs/cgroup${directory}`]);
});
