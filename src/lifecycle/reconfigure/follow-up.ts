import type { Node } from 'kubernetes-types/core/v1';
import type { KubeClient } from '../../kube/client.ts';
import { CONTROL_PLANE_LABEL, NODES } from '../../kube/resources.ts';
import { clusterApiUrl } from '../../model/addresses.ts';
import { isControlPlane, type ControlPlaneSettings } from '../../model/config.ts';
import type { Difference } from '../../model/json.ts';
import { listNames } from '../../model/names.ts';
import { commandLine } from '../../model/shell.ts';
import type { NodeContext } from '../../node/context.ts';
import type { ChangeInput } from '../input.ts';
import { meaningfulDifferences } from './desired.ts';

/** A command that must still be run on other nodes. */
export interface FollowUpCommand {
  nodes: string[];
  command: string;
}

const NO_FOLLOW_UP_FIELDS =
  /^(localAPIEndpoint|nodeRegistration|patches|KubeProxyConfiguration|NodebootConfiguration\.podNetwork|dns|proxy|certificateValidityPeriod)\b/;

export async function followUpCommands(
  api: KubeClient,
  from: ControlPlaneSettings,
  to: ControlPlaneSettings,
): Promise<FollowUpCommand[]> {
  const fields = meaningfulDifferences(from, to).flatMap(({ field }) => (NO_FOLLOW_UP_FIELDS.test(field) ? [] : field));
  const server = clusterApiUrl(to);
  const hasMoved = server !== clusterApiUrl(from);
  const [controlPlanes, workers] = [[], []] as [string[], string[]];
  for await (const { metadata: { name = '', labels = {} } = {} } of api.each<Node>(NODES)) {
    if (name !== to.node.name) (CONTROL_PLANE_LABEL in labels ? controlPlanes : workers).push(name);
  }
  const { patchesDirectory: directory } = to;
  const patches = directory && directory !== from.patchesDirectory ? ['--patches', directory] : [];
  const isForWorkers = hasMoved || fields.some((field) => field.startsWith('KubeletConfiguration.'));
  const forControlPlanes = commandLine(['nodeboot', 'reconfigure', ...patches]);
  const forWorkers = `nodeboot reconfigure${hasMoved ? ` --api-server ${new URL(server).host}` : ''}`;
  return [
    { nodes: fields.length + patches.length > 0 ? controlPlanes : [], command: forControlPlanes },
    { nodes: isForWorkers ? workers : [], command: forWorkers },
  ].filter(({ nodes }) => nodes.length > 0);
}

export function followUpText(followUps: FollowUpCommand[]): string[] {
  return followUps.map(({ nodes, command }) => {
    return `Next, run this on ${listNames(nodes)}${nodes.length > 1 ? ', one at a time' : ''}:\n\n  ${command}`;
  });
}

/** The commands to run on other nodes. There are none if this run only applied the stored configuration. */
export async function followUpsOf(
  { api, input: { change } }: NodeContext<ChangeInput>,
  found: Difference[],
): Promise<FollowUpCommand[]> {
  const { from, to, given } = change;
  const isNew =
    given?.cluster ||
    given?.kubelet ||
    given?.nodeboot ||
    found.some(({ field }) => field.startsWith('localAPIEndpoint'));
  return isNew && isControlPlane(from) && isControlPlane(to) ? followUpCommands(await api(), from, to) : [];
}
