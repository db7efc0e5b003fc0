import { writeUploadedCerts } from '../../src/kube/uploaded-certs.ts';
import { planKeyFile } from '../../src/lifecycle/encryption/key-file.ts';
import { changedIf, skipped } from '../../src/model/outcome.ts';
import type { ControlPlaneContext, FilesContext } from '../../src/node/context.ts';
import type { JoinInput } from '../../src/node/set-up/join.ts';
import { administratorClient } from '../../src/node/set-up/peer-access.ts';
import { extend, nested, wrapped, type Step } from '../../src/pipeline/phase.ts';
import { isExternalCa } from '../../src/pki/authority.ts';
import { KUBELET_CLIENT_LEAF } from '../../src/pki/inventory.ts';
import { kubeletClientBinding } from '../../templates/stored-config.ts';
import { leafCertsPhase } from '../shared/certs.ts';
import { controlPlanePhase } from '../shared/control-plane.ts';
import { withEncryption } from '../shared/encryption.ts';
import { kubeconfigPhase, kubeconfigSteps } from '../shared/kubeconfig.ts';
import { unlessPeersDiffer } from './guards.ts';

const downloadCertsStep: Step<ControlPlaneContext<JoinInput>> = {
  name: 'download-certs',
  summary: 'Fetch the CAs and the service account key that control planes share',
  run: async (context) => changedIf(await writeUploadedCerts(context, await context.input.sharedCerts(context))),
};

/** Signed locally, so that the kubelet need not retry TLS bootstrap against an API server that is not up yet. */
const kubeletKubeconfig = kubeconfigSteps(['kubelet']).map((step) =>
  wrapped<FilesContext>(step, async (context, run) =>
    (await isExternalCa(context.host.files, context.settings.cluster.certificatesDir))
      ? skipped('the CA is external')
      : run(context),
  ),
);

/** A cluster that an older kubeadm made lacks the binding, without which the new certificate would get nowhere. */
const leafSteps = leafCertsPhase.phases.map((step) =>
  step.name !== KUBELET_CLIENT_LEAF
    ? step
    : wrapped<ControlPlaneContext<JoinInput>>(step, async (context, run) => {
        if (!context.bindsKubeletClient) return run(context);
        const api = await administratorClient({ ...context, cluster: context.input.cluster, uploaded: [] });
        await api.ensure(kubeletClientBinding());
        return run(context);
      }),
);

const encryptionKeyStep = withEncryption<JoinInput>({
  name: 'encryption-key',
  summary: "With encryptSecrets, fetch the cluster's keys",
  async run(context) {
    const api = await administratorClient({ ...context, cluster: context.input.cluster, uploaded: [] });
    return changedIf(await (await planKeyFile(context, api))());
  },
});

const after = ['download-certs'];

export const controlPlanePreparePhase = nested<ControlPlaneContext<JoinInput>>({
  name: 'control-plane-prepare',
  summary: "Write a joining control plane's files",
  writesFiles: true,
  phases: [
    downloadCertsStep,
    { ...leafCertsPhase, after, phases: leafSteps },
    {
      ...kubeconfigPhase,
      after,
      phases: [...kubeconfigSteps(['admin', 'controller-manager', 'scheduler']), ...kubeletKubeconfig],
    },
    extend(encryptionKeyStep, { after }),
    extend(unlessPeersDiffer(controlPlanePhase), { after }),
  ],
});
