import type { ValidatingWebhookConfiguration } from 'kubernetes-types/admissionregistration/v1';
import type { KubeClient } from '../../kube/client.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command, inspect, type Remedy } from '../../model/remedy.ts';
import { adminKubectl } from './kubectl.ts';

const KINDS = ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'];

/** Undefined unless the API server's message names a webhook or an admission policy. */
export async function explainAdmission(
  what: string,
  message: string,
  admin?: KubeClient,
): Promise<Finding | undefined> {
  const [, unreachable, why] = /failed calling webhook "(.+?)": (?:failed to call webhook: )?(.*)/s.exec(message) ?? [];
  if (unreachable) {
    const cause = `${what}: the API server cannot call the admission webhook ${unreachable} (${why}).`;
    return errorFinding('webhook-unreachable', cause, { remedies: await bypass(unreachable, admin) });
  }
  const denial = /(admission webhook ".+?"|ValidatingAdmissionPolicy '.+?'.*?) denied.*/s.exec(message)?.[0];
  if (!denial) return undefined;
  const kinds = [...KINDS, 'ValidatingAdmissionPolicyBinding'].join(',').toLowerCase();
  return errorFinding('admission-denied', `${what}: ${denial}.`, {
    remedies: [advice("Exempt the cluster's own objects from that policy."), inspect(...adminKubectl('get', kinds))],
  });
}

async function bypass(webhook: string, admin: KubeClient | undefined): Promise<Remedy[]> {
  const repair = advice("Start the webhook's Service, or delete its configuration if it was uninstalled.");
  for (const kind of KINDS) {
    const collection = { apiVersion: 'admissionregistration.k8s.io/v1', kind };
    const { value = [] } = await attemptRead(async () => admin?.list<ValidatingWebhookConfiguration>(collection));
    const name = value.find(({ webhooks }) => webhooks?.some((one) => one.name === webhook))?.metadata?.name;
    if (name === undefined) continue;
    const patch = JSON.stringify({ webhooks: [{ name: webhook, failurePolicy: 'Ignore' }] });
    const argv = adminKubectl('patch', kind.toLowerCase(), name, '-p', patch);
    return [repair, command('Until then, to let requests pass without its checks:', ...argv)];
  }
  return [repair, advice('Run nodeboot doctor on a control plane for the command that bypasses it.')];
}
