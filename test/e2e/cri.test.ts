import { expect } from 'vitest';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';

const container = (name: string, script: string) => ({
  name,
  image: 'lab.invalid/busybox:1',
  command: ['sh', '-c', script],
});
const pod = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'tour', namespace: 'tour' },
  spec: {
    restartPolicy: 'Never',
    containers: [container('stays', 'sleep 1000'), container('fails', 'echo last word; exit 7')],
  },
};
const kubeletConfig = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  staticPodPath: '/root/pods',
  authentication: { webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
};

test("the CRI client reads and removes a real kubelet's pod in real containerd", async ({ lab }) => {
  const files = { '/root/pods/tour.json': JSON.stringify(pod), '/root/kubelet.json': JSON.stringify(kubeletConfig) };
  const host = await lab.host('node', { init: 'runit', files });
  await host.must('kubelet --config /root/kubelet.json >/root/kubelet.log 2>&1 & echo $! >/root/kubelet.pid');
  await eventually(() => host.must('grep -rq "last word" /var/log/pods'));
  // The kubelet runs on until the pod has settled: its end would cut short a start that is under way.
  await eventually(async () => expect((await host.must('ctr -n k8s.io tasks list -q')).split('\n')).toHaveLength(2));
  await host.must('kill -9 $(cat /root/kubelet.pid)');

  const seen = JSON.parse(await host.must(['node', await host.installScript('test/e2e/support/cri-tour.ts')]));
  const aMomentAgo = expect.toSatisfy((ms) => Math.abs(Date.now() - ms) < 600_000);
  expect(seen).toMatchObject({
    version: { name: 'containerd', version: expect.stringMatching(/\d\.\d/) },
    status: {
      runtimeReady: { status: true },
      networkReady: { status: true },
      settings: {
        root: '/var/lib/containerd',
        snapshotter: 'overlayfs',
        cniBinDirs: ['/usr/lib/cni'],
        runtimeBinary: 'runc',
      },
    },
    driver: 'cgroupfs',
    image: { id: expect.stringMatching(/^sha256:/), size: expect.toSatisfy((size) => size > 1000) },
    absentImage: null,
    sandbox: {
      name: 'tour-node',
      namespace: 'tour',
      ready: true,
      createdMs: aMomentAgo,
      annotations: { 'kubernetes.io/config.source': 'file' },
    },
    otherSandboxes: [],
    running: { name: 'stays', state: 'running', attempt: 0, sandboxId: seen.sandbox.id, createdMs: aMomentAgo },
    exited: {
      state: 'exited',
      exitCode: 7,
      reason: 'Error',
      image: 'lab.invalid/busybox:1',
      logPath: expect.stringMatching(/^\/var\/log\/pods\/tour_.*\/fails\/\d\.log$/),
      startedMs: aMomentAgo,
      finishedMs: aMomentAgo,
    },
    stopped: 'exited',
    removed: null,
    left: [],
  });
});
