import { uploadCerts } from '../../src/kube/uploaded-certs.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import type { ApiContext } from '../../src/node/context.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import { uploadedCertsRbac } from '../../templates/bootstrap-rbac.ts';

export type UploadCertsContext = Pick<ApiContext, 'host' | 'api' | 'owner' | 'settings'> & {
  /** Undefined without `--upload-certs`. */
  certificateKey: string | undefined;
};

export const uploadCertsPhase: Step<UploadCertsContext> = {
  name: 'upload-certs',
  summary: 'Store the shared certificates in the cluster, encrypted, for two hours',
  async run({ host, api: connect, owner, settings, certificateKey }) {
    if (certificateKey === undefined) return skipped('--upload-certs was not given');
    if (owner === 'operator') return unchanged();
    const api = await connect();
    const writes = [uploadCerts(host, api, settings.cluster, certificateKey), api.ensureAll(uploadedCertsRbac())];
    return changedIf(await Promise.all(writes));
  },
};
