import { uploadCerts } from '../../src/kube/uploaded-certs.ts';
import { changedIf, skipped } from '../../src/model/outcome.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import type { InitInput } from '../../src/node/set-up/init.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import { uploadedCertsRbac } from '../../templates/bootstrap-rbac.ts';

export const uploadCertsStep: Step<ControlPlaneContext<InitInput>> = {
  name: 'upload-certs',
  summary: 'Store the shared certificates in the cluster, encrypted, for two hours',
  flags: ['upload-certs', 'skip-certificate-key-print'],
  async run(context) {
    const { host, settings } = context;
    const { certificateKey } = context.input;
    if (certificateKey === undefined) return skipped('--upload-certs was not given');
    const api = await context.api();
    const writes = [uploadCerts(host, api, settings.cluster, certificateKey), api.ensureAll(uploadedCertsRbac())];
    return changedIf(await Promise.all(writes));
  },
};
