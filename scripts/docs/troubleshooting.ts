import { FINDINGS } from '../../src/model/findings/catalog.ts';
import { clusterFindings } from '../../src/model/findings/cluster.ts';
import { componentFindings } from '../../src/model/findings/components.ts';
import { configFindings } from '../../src/model/findings/config.ts';
import { connectionFindings } from '../../src/model/findings/connections.ts';
import { etcdFindings } from '../../src/model/findings/etcd.ts';
import { healthFindings } from '../../src/model/findings/health.ts';
import { hostFindings } from '../../src/model/findings/host.ts';
import { lifecycleFindings } from '../../src/model/findings/lifecycle.ts';
import { pkiFindings } from '../../src/model/findings/pki.ts';
import { runFindings } from '../../src/model/findings/run.ts';
import { runtimeFindings } from '../../src/model/findings/runtime.ts';
import { serviceFindings } from '../../src/model/findings/services.ts';
import type { FindingDefinitions } from '../../src/model/findings/definition.ts';
import { prose } from './markdown.ts';

const GROUPS: Record<string, FindingDefinitions> = {
  Configuration: configFindings,
  'The host': hostFindings,
  'The container runtime and images': runtimeFindings,
  'Init systems': serviceFindings,
  'Certificates, kubeconfigs and patches': pkiFindings,
  'The kubelet and the control plane': componentFindings,
  Connections: connectionFindings,
  'Tokens and joining': clusterFindings,
  etcd: etcdFindings,
  'A running node and its workloads': healthFindings,
  'Running nodeboot': runFindings,
  'Upgrades, backups and changes': lifecycleFindings,
};

export function troubleshootingPage(): string {
  const others = Object.entries(FINDINGS).filter(([id]) => !Object.values(GROUPS).some((group) => id in group));
  const groups = Object.entries<FindingDefinitions>({ ...GROUPS, Others: Object.fromEntries(others) }).filter(
    ([, definitions]) => Object.keys(definitions).length > 0,
  );
  return [
    '# Troubleshooting',
    'Every finding ends with its id in brackets, and `nodeboot explain ID` prints its entry below. Start with `nodeboot doctor`; [Diagnosis](diagnosis.md) says what it looks at, and how a run finds its cause.',
    groups
      .map(
        ([heading]) =>
          `- [${heading}](#${heading
            .toLowerCase()
            .replace(/[^\w -]/g, '')
            .replaceAll(' ', '-')})`,
      )
      .join('\n'),
    ...groups.flatMap(([heading, definitions]) => [
      `## ${heading}`,
      ...Object.entries(definitions).flatMap(([id, { title, explanation, fix }]) => [
        `### ${id}`,
        `**${prose(title)}.** ${prose(explanation)}`,
        `Fix: ${prose(fix)}`,
      ]),
    ]),
  ].join('\n\n');
}
