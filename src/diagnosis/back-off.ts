import { CriClient } from '../cri/client.ts';
import { CriError } from '../cri/error.ts';
import type { Host } from '../host/host.ts';
import { STATIC_PODS, type StaticPodName } from '../model/paths.ts';
import { readManifest } from './components/manifest.ts';
import { containersOf, listSystemPods } from './components/pods.ts';

/**
 * The static pods whose present manifest has a sandbox or container but nothing running. The kubelet lets such a pod
 * wait up to five minutes; it forgets that when it is restarted.
 */
export async function componentsInBackOff(host: Host, criSocket: string): Promise<StaticPodName[]> {
  const pods = await listSystemPods(new CriClient(host, criSocket)).catch((error: unknown) => {
    if (error instanceof CriError) return { sandboxes: [], containers: [] };
    throw error;
  });
  const waiting = await Promise.all(
    STATIC_PODS.map(async (name) => {
      const manifest = await readManifest(host, name);
      if (!manifest) return false;
      const { current, started } = containersOf(pods, name, manifest);
      return started && !current.some((container) => container.name === name && container.state === 'running');
    }),
  );
  return STATIC_PODS.filter((_name, index) => waiting[index]);
}
