// Whether the API server would admit the pods that the cluster needs, and who rejects a request.
import type { DaemonSet } from 'kubernetes-types/apps/v1';
import type { PodTemplateSpec } from 'kubernetes-types/core/v1';
import type { KubeClient } from '../../kube/client.ts';
import { systemRef } from '../../kube/resources.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { adminKubectl } from './kubectl.ts';
import { bypassWebhook, listWebhooks, REPAIR_WEBHOOK, WEBHOOK_KINDS } from './webhooks.ts';

/** Undefined unless the API server's message names a webhook or an admission policy. */
export async function explainAdmission(
  what: string,
  message: string,
  admin?: KubeClient,
): Promise<Finding | undefined> {
  const [, unreachable, why] = /failed calling webhook "(.+?)": (?:failed to call webhook: )?(.*)/s.exec(message) ?? [];
  if (unreachable) {
    const cause = `${what}: the API server cannot call the admission webhook ${unreachable} (${why}).`;
    const { value = [] } = await attemptRead(async () => admin && listWebhooks(admin));
    const webhook = value.find(({ name }) => name === unreachable);
    const bypass = webhook
      ? bypassWebhook(webhook)
      : advice('Run nodeboot doctor on a control plane for the command that bypasses it.');
    return errorFinding('webhook-unreachable', cause, { remedies: [REPAIR_WEBHOOK, bypass] });
  }
  const [, builtIn] =
    /is forbidden: (.*(PodSecurity|quota|LimitRange|usage per|image policy|node label selector).*)/s.exec(message) ??
    [];
  if (builtIn) {
    return errorFinding('admission-denied', `${what}: ${builtIn}.`, {
      remedies: [
        advice('Exempt kube-system from that policy, or remove its quota or limit.'),
        inspect(...adminKubectl('describe', 'namespace', 'kube-system')),
      ],
    });
  }
  const denial = /(admission webhook ".+?"|ValidatingAdmissionPolicy '.+?'.*?) denied.*/s.exec(message)?.[0];
  if (!denial) return undefined;
  const kinds = [...WEBHOOK_KINDS, 'ValidatingAdmissionPolicyBinding'].join(',').toLowerCase();
  return errorFinding('admission-denied', `${what}: ${denial}.`, {
    remedies: [advice("Exempt the cluster's own objects from that policy."), inspect(...adminKubectl('get', kinds))],
  });
}

const ADD_ONS = [
  { kind: 'DaemonSet', name: 'kube-proxy', owner: 'DaemonSet', controller: 'daemon-set-controller' },
  { kind: 'Deployment', name: 'coredns', owner: 'ReplicaSet', controller: 'replicaset-controller' },
];

/** The pod templates of the add-ons that the cluster has, each with the user that creates its pods. */
export async function addOnPods(api: KubeClient): Promise<{ name: string; user: string; pod: PodTemplateSpec }[]> {
  const found = ADD_ONS.map(async ({ kind, name, owner, controller }) => {
    const addOn = await api.get<DaemonSet>(systemRef(kind, name, 'apps/v1'));
    const template = addOn?.spec?.template;
    // Some policies reject a pod that has no controller.
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: owner, name, uid: addOn?.metadata?.uid ?? '', controller: true },
    ];
    const pod = { ...template, metadata: { ...template?.metadata, generateName: `${name}-`, ownerReferences } };
    return template ? { name, user: `system:serviceaccount:kube-system:${controller}`, pod } : [];
  });
  return (await Promise.all(found)).flat();
}
