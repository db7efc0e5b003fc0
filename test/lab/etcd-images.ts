// Kubernetes 1.34 moves etcd from 3.5 to 3.6, which neither Debian nor conda-forge has. These images make the step
// before it, from 3.4 to 3.5, under the tags that 1.33 and 1.34 ask for. It too cannot be taken back.
import { join } from 'node:path';
import { execa } from 'execa';
import { releaseOf } from '../../src/model/releases.ts';
import { cached } from './cache.ts';
import { baseSystem, etcdTag, isolated, release } from './disks.ts';
import { labFile, labText } from './machine.ts';

export interface EtcdImage {
  tag: string;
  /** What the program in it says of itself. */
  version: string;
}

export const olderEtcd: EtcdImage = { tag: releaseOf('v1.33.4').etcd, version: '3.4.23' };
export const newerEtcd: EtcdImage = { tag: releaseOf('v1.34.3').etcd, version: etcdTag.replace(/-\d+$/, '') };

/** For the older image, a patch named `etcd.json`: that etcd has neither /livez nor /readyz. */
export const etcdHealthPatch = JSON.stringify({
  spec: {
    containers: [
      {
        name: 'etcd',
        livenessProbe: { httpGet: { path: '/health' } },
        readinessProbe: { httpGet: { path: '/health' } },
        startupProbe: { httpGet: { path: '/health' } },
      },
    ],
  },
});

/** A folder with the archives of both, for a host's `moreImages`. */
export async function etcdImages(): Promise<string> {
  const recipe = 'recipes/etcd-images.sh';
  const inputs = [await baseSystem(), join((await release()).images, 'etcd.tar'), olderEtcd.tag, newerEtcd.tag];
  return cached(
    'etcd-images',
    [labText(recipe), ...inputs],
    (out) => execa`unshare ${isolated} --mount-proc bash ${labFile(recipe)} ${out} ${inputs}`,
  );
}
