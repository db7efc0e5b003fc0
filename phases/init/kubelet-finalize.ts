import { readKubeconfig } from '../../src/kube/access.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { kubeconfigPath } from '../../src/model/paths.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { restartKubelet } from '../../src/node/kubelet/service.ts';
import { requireInput } from '../../src/node/require-input.ts';
import type { Group, Step } from '../../src/pipeline/phase.ts';
import { kubeletClientPem, kubeletPkiDir, writeKubeletKubeconfig } from '../../src/pki/kubelet-credentials.ts';

/** `kubeconfig/kubelet` already writes the final form, so this only changes a kubelet.conf from another source. */
const enableRotation: Step<NodeContext> = {
  name: 'enable-client-cert-rotation',
  summary: 'Point kubelet.conf at the certificate that the kubelet renews',
  async run(context) {
    const { host } = context;
    const { node, cluster } = context.settings;
    const path = kubeconfigPath('kubelet');
    const rotating = kubeletClientPem(kubeletPkiDir(node));
    if ((await requireInput(host, path, 'init phase kubeconfig kubelet')).includes(rotating)) return unchanged();
    const { server, ca } = await readKubeconfig(host.files, path);
    if (!ca || !(await host.files.exists(rotating))) return skipped('the kubelet has no certificate of its own');
    await writeKubeletKubeconfig(host.files, { node, server, caPem: ca, clusterName: cluster.clusterName });
    await restartKubelet(context);
    return changedIf(true);
  },
};

export const kubeletFinalizePhase: Group<NodeContext> = {
  name: 'kubelet-finalize',
  summary: "Finish the kubelet's set-up",
  writesFiles: true,
  needsNoSettings: true,
  phases: [enableRotation],
};
