import { writeUploadedCerts } from '../../src/kube/uploaded-certs.ts';
import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { changedIf, skipped } from '../../src/model/outcome.ts';
import { after, nested, wrapped, type Step } from '../../src/pipeline/phase.ts';
import { isExternalCa } from '../../src/pki/authority.ts';
import { LEAVES } from '../../src/pki/inventory.ts';
import { certsPhase, certsSteps } from '../shared/certs.ts';
import { controlPlanePhase } from '../shared/control-plane.ts';
import { kubeconfigPhase, kubeconfigSteps } from '../shared/kubeconfig.ts';
import { unlessPeersDiffer, type MemberContext } from './context.ts';

const downloadCertsStep: Step<MemberContext<ControlPlaneSettings>> = {
  name: 'download-certs',
  summary: 'Fetch the CAs and the service account key that control planes share',
  run: async (context) => changedIf(await writeUploadedCerts(context, await context.sharedCerts(context))),
};

/** Signed here, which spares the kubelet its slow retries against an API server that is not up yet. */
const kubeletKubeconfig = kubeconfigSteps(['kubelet']).map((step) =>
  wrapped<MemberContext<ControlPlaneSettings>, MemberContext<ControlPlaneSettings>>(step, async (context, run) =>
    (await isExternalCa(context.host.files, context.settings.cluster.certificatesDir))
      ? skipped('the CA is external')
      : run(context),
  ),
);

export const controlPlanePreparePhase = nested<MemberContext<ControlPlaneSettings>>({
  name: 'control-plane-prepare',
  summary: "Make a joining control plane's files",
  phases: [
    downloadCertsStep,
    // Only leaves: a CA or a service account key of this node's own would split the cluster.
    after(['download-certs'], {
      ...certsPhase,
      phases: certsSteps.filter(({ name }) => LEAVES.some((leaf) => leaf.name === name)),
    }),
    after(['download-certs'], {
      ...kubeconfigPhase,
      phases: [...kubeconfigSteps(['admin', 'controller-manager', 'scheduler']), ...kubeletKubeconfig],
    }),
    after(['download-certs'], unlessPeersDiffer<MemberContext<ControlPlaneSettings>>(controlPlanePhase)),
  ],
});
