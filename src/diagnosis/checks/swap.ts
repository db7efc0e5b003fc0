import type { Host } from '../../host/host.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { advice, type Remedy } from '../../model/remedy.ts';
import type { ClusterCheckContext } from './context.ts';
import { kubeletSwitch } from './kubelet-settings.ts';

export interface SwapArea {
  name: string;
  usedBytes: number;
  line: string;
}

export async function activeSwap({ files }: Host): Promise<SwapArea[]> {
  const lines = (await files.tryRead('/proc/swaps'))?.trim().split('\n').slice(1) ?? [];
  return lines.map((line) => {
    const fields = line.trim().split(/\s+/);
    return { name: fields[0] ?? '', usedBytes: Number(fields.at(-2)) * 1024, line: fields.join(' ') };
  });
}

export async function checkSwap(context: ClusterCheckContext): Promise<Finding[]> {
  const areas = await activeSwap(context.host);
  if (areas.length === 0 || (await kubeletSwitch(context, 'failSwapOn', 'fail-swap-on')) === false) return [];
  const setting =
    context.command === 'init'
      ? 'failSwapOn: false in the KubeletConfiguration'
      : 'fail-swap-on to "false" in nodeRegistration.kubeletExtraArgs';
  const remedies: Remedy[] = (await context.inContainer())
    ? [advice(`The swap belongs to this container's host. Turn it off there, or set ${setting}.`)]
    : [{ kind: 'disable-swap' }, advice(`To keep the swap, set ${setting}.`)];
  const cause = `Swap is on (${areas.map(({ name }) => name).join(', ')}), and with failSwapOn true the kubelet refuses to run.`;
  const evidence = [{ source: '/proc/swaps', lines: areas.map(({ line }) => line) }];
  return [errorFinding('swap-enabled', cause, { evidence, remedies })];
}
