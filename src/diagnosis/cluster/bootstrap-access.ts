// What a bootstrap token and a kubelet need to be allowed, and why they are not.
import { NODE_TOKEN_GROUP } from '../../../templates/rbac.ts';
import { ConnectionError } from '../../host/network.ts';
import type { KubeClient } from '../../kube/client.ts';
import { NEW_JOIN_COMMAND } from '../../kube/discovery-reader.ts';
import { caught } from '../../model/failure.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { dig, digList, tryParseJson } from '../../model/json.ts';
import { command } from '../../model/remedy.ts';

const REQUESTS = { group: 'certificates.k8s.io', resource: 'certificatesigningrequests', verb: 'create' };
export const AUTOMATIC_APPROVAL = { ...REQUESTS, subresource: 'nodeclient' };
export const RESTORE_BINDINGS = command(
  'To restore the bindings that joining nodes need, on a control plane:',
  ...'nodeboot init phase bootstrap-token'.split(' '),
);

const NEEDS = [
  [NODE_TOKEN_GROUP, REQUESTS, 'kubeadm:kubelet-bootstrap', 'a joining node cannot ask for its certificate'],
  [
    NODE_TOKEN_GROUP,
    AUTOMATIC_APPROVAL,
    'kubeadm:node-autoapprove-bootstrap',
    "a joining node's certificate has to be approved by hand",
  ],
  [
    'system:nodes',
    { ...REQUESTS, subresource: 'selfnodeclient' },
    'kubeadm:node-autoapprove-certificate-rotation',
    'kubelets cannot renew their certificates unless each request is approved by hand',
  ],
] as const;

/** The status of a review, which the API server answers and does not store. Undefined if it does not answer. */
async function review(api: KubeClient, path: string, spec?: object): Promise<unknown> {
  const [headers, body] = [{ 'content-type': 'application/json' }, JSON.stringify({ spec })];
  const sent = api.raw(`/apis/${path}?dryRun=All`, { method: 'POST', readOnly: true, headers, body });
  const response = await sent.catch(caught(ConnectionError));
  return response instanceof ConnectionError ? undefined : dig(tryParseJson(response.body), 'status');
}

/** For the client's own user, or for a member of `group`. False if the API server does not say. */
export async function isDenied(api: KubeClient, resourceAttributes: object, group?: string): Promise<boolean> {
  const path = `authorization.k8s.io/v1/${group ? '' : 'self'}subjectaccessreviews`;
  return dig(await review(api, path, { resourceAttributes, groups: group && [group] }), 'allowed') === false;
}

/** Only warnings, since some clusters approve each request by hand on purpose. */
export async function checkBootstrapBindings(api: KubeClient): Promise<Finding[]> {
  const findings = NEEDS.map(async ([group, attributes, binding, effect]) => {
    const cause = `The ClusterRoleBinding ${binding} is missing or changed, so ${effect}.`;
    const isMissing = await isDenied(api, attributes, group);
    return isMissing ? warningFinding('bootstrap-not-allowed', cause, { remedies: [RESTORE_BINDINGS] }) : [];
  });
  return (await Promise.all(findings)).flat();
}

export async function groupsOf(api: KubeClient): Promise<string[]> {
  return digList(await review(api, 'authentication.k8s.io/v1/selfsubjectreviews'), 'userInfo', 'groups').map(String);
}

/** Adds the cause to the refusal of a request that a bootstrap token made. */
export function explainTokenRefusal(refusal: Finding, groups: string[]): Finding {
  if (!groups.includes('system:bootstrappers')) return refusal;
  const [why, fix] = groups.includes(NODE_TOKEN_GROUP)
    ? [`The role or binding that allows this to the group ${NODE_TOKEN_GROUP} is missing`, RESTORE_BINDINGS]
    : [`The token is not in the group ${NODE_TOKEN_GROUP}, which is the one that may join`, NEW_JOIN_COMMAND];
  const isConfig = fix === RESTORE_BINDINGS && refusal.cause.includes('configmaps');
  const upload = command('To restore it, on a control plane:', ...'nodeboot init phase upload-config all'.split(' '));
  return {
    ...refusal,
    cause: `${refusal.cause.replace(/\.$/, '')}. ${why}.`,
    evidence: [...refusal.evidence, { source: "the token's groups", lines: [groups.join(', ')] }],
    remedies: [isConfig ? upload : fix],
  };
}
