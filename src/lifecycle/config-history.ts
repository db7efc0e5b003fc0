// A node that kubeadm set up has no journal, so the stored configuration alone cannot distinguish a change that it has
// not applied yet from a manual edit. `reconfigure` therefore keeps the configurations that it replaces in the cluster.
import type { ConfigMap } from 'kubernetes-types/core/v1';
import * as z from 'zod';
import type { KubeClient } from '../kube/client.ts';
import { systemRef } from '../kube/resources.ts';
import type { ClusterSettings } from '../model/config.ts';
import { sameMeaning, toJson, tryParseJson } from '../model/json.ts';
import { maskSecrets } from '../model/secrets.ts';

type Stored = Pick<ClusterSettings, 'cluster' | 'kubelet'>;
type Replaced = Stored & { replacedAt: string };

const CONFIG_MAP = systemRef('ConfigMap', 'kubeadm-config');
const ANNOTATION = 'nodeboot/replaced-configurations';
const MAX_ENTRIES = 8;

const storedEntry = z.object({ cluster: z.object({ certificatesDir: z.string().min(1) }), kubelet: z.object({}) });

/** Oldest first. */
export async function readConfigHistory(api: KubeClient): Promise<Replaced[]> {
  const list = tryParseJson((await api.get<ConfigMap>(CONFIG_MAP))?.metadata?.annotations?.[ANNOTATION] ?? '');
  return Array.isArray(list) ? list.filter((entry): entry is Replaced => storedEntry.safeParse(entry).success) : [];
}

/** The first entry is always kept. Secrets are masked, since removing one may be the point of the change. */
export async function keepInHistory(api: KubeClient, stored: Stored, replacedAt: string): Promise<void> {
  const history = await readConfigHistory(api);
  const entry = { ...maskSecrets(toJson(stored)), replacedAt };
  const isKept = history.length > 0 && sameMeaning({ ...history.at(-1), replacedAt }, entry);
  const all = [...(isKept ? history.slice(0, -1) : history), entry];
  const kept = all.filter((_entry, index) => index === 0 || index > all.length - MAX_ENTRIES);
  await api.patch(CONFIG_MAP, { metadata: { annotations: { [ANNOTATION]: JSON.stringify(kept) } } });
}
