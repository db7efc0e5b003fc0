import { clusterFindings } from './cluster.ts';
import { componentFindings } from './components.ts';
import { configFindings } from './config.ts';
import { connectionFindings } from './connections.ts';
import { etcdFindings } from './etcd.ts';
import { healthFindings } from './health.ts';
import { hostNetworkFindings } from './host-network.ts';
import { hostFindings } from './host.ts';
import { hostsFindings } from './hosts.ts';
import { installFindings } from './install.ts';
import { lifecycleFindings } from './lifecycle.ts';
import { maintenanceFindings } from './maintenance.ts';
import { nodeFindings } from './node.ts';
import { pkiFindings } from './pki.ts';
import { requestFindings } from './requests.ts';
import { runFindings } from './run.ts';
import { runtimeFindings } from './runtime.ts';
import { serviceFindings } from './services.ts';
import { workloadFindings } from './workloads.ts';

/** Scripts match on these ids, so one that was released is never renamed or given another meaning. */
export const FINDINGS = {
  ...configFindings,
  ...hostFindings,
  ...hostNetworkFindings,
  ...runtimeFindings,
  ...installFindings,
  ...serviceFindings,
  ...pkiFindings,
  ...componentFindings,
  ...connectionFindings,
  ...requestFindings,
  ...clusterFindings,
  ...etcdFindings,
  ...healthFindings,
  ...workloadFindings,
  ...nodeFindings,
  ...runFindings,
  ...lifecycleFindings,
  ...hostsFindings,
  ...maintenanceFindings,
};

export type FindingId = keyof typeof FINDINGS;
