import type { Node } from 'kubernetes-types/core/v1';
import { readKeyring } from '../../kube/keyring.ts';
import { nodeRef } from '../../kube/resources.ts';
import * as state from '../../state/encryption.ts';
import { runNodeboot, type Duty } from './duty.ts';

export const encryptionDuty: Duty = {
  subject: 'Encryption',
  resumes: 'secrets rotate-key',
  isWanted: ({ nodeboot }) => nodeboot?.encryptSecrets === true,
  async isDue(context) {
    const { host, settings } = context;
    const api = await context.api();
    const [keyring, node, file] = await Promise.all([
      readKeyring(api),
      api.get<Node>(nodeRef(settings.node.name)),
      state.readKeyFile(host.files, settings.cluster),
    ]);
    if (!keyring || !file) return true;
    const wanted = state.providersOfKeyring(keyring);
    const own = [state.providersOfFile(file), node?.metadata?.annotations?.[state.PROVIDERS_ANNOTATION]];
    if (own.some((providers) => providers !== wanted)) return true;
    // The last control plane to finish the stage may have died before it began the next.
    return keyring.stage !== 'done' && (await state.controlPlanesWithout(context, api, settings, wanted)).length === 0;
  },
  async run(context) {
    const args = ['secrets', 'rotate-key', '--resume', '--no-wait'];
    const { stage, keys } = await runNodeboot<state.EncryptionProgress>(context, args);
    return `The API server has ${keys.join(' and ')}, and the cluster is at the stage ${stage}.`;
  },
};
