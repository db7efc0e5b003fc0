import { expect, test } from 'vitest';
import { passes, reports } from '../../support/check-table.ts';
import { CONTAINER, preflight, ROOT_MOUNT, WORKER } from '../../support/preflight-node.ts';

const mount = (point: string, type: string, options = 'rw') =>
  `2 1 0:9 / ${point} rw shared:2 - ${type} none ${options}\n`;
const mounts = (...lines: string[]) => ({ '/proc/self/mountinfo': lines.join(''), '/var/lib/etcd/': '', '/run/': '' });
const live = mounts(mount('/', 'overlay', 'rw,upperdir=/run/live/rw'), mount('/run', 'tmpfs'));
const REFUSED = 'error data-in-memory DataInMemory';
const WARNED = 'warning data-in-memory DataInMemory';

reports(
  'etcd on tmpfs',
  { files: mounts(ROOT_MOUNT, mount('/var/lib/etcd', 'tmpfs')) },
  REFUSED,
  '/var/lib/etcd (tmpfs)',
);
reports('etcd on ramfs', { files: mounts(ROOT_MOUNT, mount('/var/lib/etcd', 'ramfs')) }, REFUSED);
reports(
  'a directory yet to be made, behind a link',
  {
    files: mounts(ROOT_MOUNT, mount('/run', 'tmpfs')),
    links: { '/data': '/run' },
    cluster: { etcd: { local: { dataDir: '/data/new/etcd' } } },
  },
  REFUSED,
);
reports('a diskless worker', { files: mounts(mount('/', 'tmpfs')), subject: WORKER }, WARNED, '/etc/kubernetes/pki');
reports(
  'a diskless host with a disk for etcd',
  { files: mounts(mount('/', 'tmpfs'), mount('/var/lib/etcd', 'ext4')) },
  WARNED,
);
passes('/run in memory', { files: mounts(ROOT_MOUNT, mount('/run', 'tmpfs')) });

test("a live image is refused, and a container's overlay is not judged by its own mounts", async () => {
  const about = async (files) => (await preflight({ files })).summary.filter((line) => line.includes('DataInMemory'));
  expect(await about(live)).toEqual([WARNED, REFUSED]);
  expect(await about({ ...live, ...CONTAINER })).toEqual([]);
});
