// `npm run bench:scale`: how long `doctor`, `status` and `maintain` take in a small cluster, and then in a large one.
import { join } from 'node:path';
import { buildIfStale } from '../../test/lab/build.ts';
import { clusterConfig, configPath, expectPodRuns } from '../../test/lab/cluster.ts';
import type { Host } from '../../test/lab/host.ts';
import { Lab } from '../../test/lab/lab.ts';
import { median } from './measures.ts';

const [NODES, PODS, RUNS] = [1000, 10_000, 3];

const MAINTENANCE = `apiVersion: nodeboot/v1
kind: NodebootConfiguration
backups: {}
renewCertificates: true
approveKubeletCertificates: true
encryptSecrets: true
`;

async function measure(host: Host, size: string): Promise<void> {
  for (const command of ['doctor', 'status', 'maintain']) {
    const times: number[] = [];
    for (let run = 0; run < RUNS; run++) {
      const { ms, stdout } = await host.run([
        'busybox',
        'time',
        '-f',
        '%M',
        '-o',
        '/run/peak',
        'nodeboot',
        command,
        '--json',
      ]);
      if (!stdout.includes('"findings"')) throw new Error(`${command} gave no report`);
      times.push(ms / 1000);
    }
    const megabytes = (Number(await host.must('tail -n 1 /run/peak')) * 1024) / 1e6;
    console.log(`${command}, ${size}: ${median(times).toFixed(2)} s, ${megabytes.toFixed(0)} MB`);
  }
}

await buildIfStale();
const lab = await Lab.create();
try {
  const host = await lab.host('cp');
  await host.write(configPath, `${clusterConfig()}---\n${MAINTENANCE}`);
  await host.must(`nodeboot init --config ${configPath} --ignore-preflight-errors=ScheduledProgram`);
  // The schedule would run beside the measurements.
  await host.must('nodeboot maintain; systemctl stop nodeboot-maintain.timer');
  await expectPodRuns(host);
  await measure(host, 'one Node');
  // These controllers would spend both cores on Nodes that no kubelet reports for.
  const idle = ['node-lifecycle', 'node-ipam', 'daemonset', 'ttl'].map((name) => `,-${name}-controller`).join('');
  const manifest = '/etc/kubernetes/manifests/kube-controller-manager.yaml';
  await host.write(manifest, (await host.read(manifest)).replace(/--controllers=.*/, `$&${idle}`));
  await host.nodeboot('init', 'phase', 'wait-control-plane');
  await host.must(['node', await host.installScript(join(import.meta.dirname, 'crowd.ts')), `${NODES}`, `${PODS}`]);
  await measure(host, `${NODES} Nodes and ${PODS} Pods`);
} finally {
  await lab.destroy();
}
