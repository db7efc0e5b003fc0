import { CONFIG_FILE, madeNode, RunningNode } from './running-node.ts';

export function configure(node: RunningNode, fields: string) {
  return node
    .edit(CONFIG_FILE, () => `apiVersion: nodeboot/v1\nkind: NodebootConfiguration\n${fields}`)
    .then(() => node.run('reconfigure', { config: CONFIG_FILE }));
}

/** A node with one Secret, which is not encrypted. */
export async function nodeWithSecret(): Promise<RunningNode> {
  const node = new RunningNode(await madeNode());
  node.api.objects.set('/api/v1/namespaces/default/secrets/word', { metadata: { namespace: 'default', name: 'word' } });
  node.stored = { '/registry/secrets/default/word': 'k8s\0' };
  return node;
}

export function later(node: RunningNode, ms: number): RunningNode {
  return Object.assign(new RunningNode({ ...node.state(), now: node.now + ms }), { programs: node.programs });
}
