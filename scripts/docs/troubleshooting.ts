import { clusterFindings } from '../../src/model/findings/cluster.ts';
import { componentFindings } from '../../src/model/findings/components.ts';
import { configFindings } from '../../src/model/findings/config.ts';
import { connectionFindings } from '../../src/model/findings/connections.ts';
import type { FindingDefinition, FindingDefinitions } from '../../src/model/findings/definition.ts';
import { etcdFindings } from '../../src/model/findings/etcd.ts';
import { healthFindings } from '../../src/model/findings/health.ts';
import { hostNetworkFindings } from '../../src/model/findings/host-network.ts';
import { hostFindings } from '../../src/model/findings/host.ts';
import { hostsFindings } from '../../src/model/findings/hosts.ts';
import { installFindings } from '../../src/model/findings/install.ts';
import { lifecycleFindings } from '../../src/model/findings/lifecycle.ts';
import { maintenanceFindings } from '../../src/model/findings/maintenance.ts';
import { nodeFindings } from '../../src/model/findings/node.ts';
import { pkiFindings } from '../../src/model/findings/pki.ts';
import { requestFindings } from '../../src/model/findings/requests.ts';
import { runFindings } from '../../src/model/findings/run.ts';
import { runtimeFindings } from '../../src/model/findings/runtime.ts';
import { symptomIndex } from '../../src/model/findings/search.ts';
import { serviceFindings } from '../../src/model/findings/services.ts';
import { workloadFindings } from '../../src/model/findings/workloads.ts';
import { prose } from './markdown.ts';

const GROUPS: Record<string, FindingDefinitions> = {
  Configuration: configFindings,
  'The host': hostFindings,
  "The host's network": hostNetworkFindings,
  'The container runtime and images': runtimeFindings,
  'Installing, bundles and the pod network': installFindings,
  'Init systems': serviceFindings,
  'Certificates, kubeconfigs and patches': pkiFindings,
  'The kubelet and the control plane': componentFindings,
  Connections: connectionFindings,
  'Requests within the cluster': requestFindings,
  'Tokens and joining': clusterFindings,
  etcd: etcdFindings,
  'A running node and its workloads': healthFindings,
  'Workloads, DNS and storage': workloadFindings,
  'Setting up and resetting a node': nodeFindings,
  'Running nodeboot': runFindings,
  'Upgrades, backups and changes': lifecycleFindings,
  'The virtual address, and clusters over SSH': hostsFindings,
  'Maintenance and encrypted Secrets': maintenanceFindings,
};

export function troubleshootingPage(): string {
  return [
    '# Troubleshooting',
    'Start with `nodeboot doctor`; [Find the cause of a failure](diagnosis.md) describes what it checks. Every finding ends with its id in brackets. `nodeboot explain ID` prints its entry from this page, and `nodeboot explain "MESSAGE"` looks up an error from another program.',
    ['By symptom', ...Object.keys(GROUPS)].map((heading) => `- [${heading}](#${anchor(heading)})`).join('\n'),
    '## By symptom',
    'Search this list for the message that kubeadm, the kubelet, kubectl, etcd, containerd or a network add-on printed.',
    symptomList(),
    ...Object.entries(GROUPS).flatMap(([heading, definitions]) => [
      `## ${heading}`,
      ...Object.entries(definitions).flatMap(([id, definition]) => entry(id, definition)),
    ]),
  ].join('\n\n');
}

function anchor(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');
}

function symptomList(): string {
  const { compare } = new Intl.Collator('en', { ignorePunctuation: true });
  return [...symptomIndex()]
    .toSorted(([one], [other]) => compare(one, other))
    .map(([symptom, ids]) => `- \`${symptom}\`: ${ids.map((id) => `[${id}](#${id})`).join(', ')}`)
    .join('\n');
}

function entry(id: string, { title, explanation, fix, symptoms }: FindingDefinition): string[] {
  return [
    `### ${id}`,
    `**${prose(title)}.** ${prose(explanation)}`,
    ...(symptoms ? [`Symptoms: ${symptoms.map((symptom) => `\`${symptom}\``).join(', ')}`] : []),
    `Fix: ${prose(fix)}`,
  ];
}
