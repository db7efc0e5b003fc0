import { changedIf, skipped } from '../../src/model/outcome.ts';
import { checkAuthority, convergeAuthority } from '../../src/node/certificates/authority.ts';
import { convergeLeaf } from '../../src/node/certificates/leaf.ts';
import { renew } from '../../src/node/certificates/renew.ts';
import { convergeServiceAccountKey } from '../../src/node/certificates/service-account-key.ts';
import type { FilesContext } from '../../src/node/context.ts';
import { optional, type Group, type Run, type Step } from '../../src/pipeline/phase.ts';
import {
  AUTHORITIES,
  LEAVES,
  leavesOf,
  SERVICE_ACCOUNT_KEY,
  usesAuthority,
  type AuthorityEntry,
  type AuthorityName,
  type LeafEntry,
} from '../../src/pki/inventory.ts';

function ifUsed(authority: AuthorityName, run: Run<FilesContext>): Run<FilesContext> {
  return async (context) =>
    usesAuthority(context.settings.cluster, authority) ? run(context) : skipped('etcd is external');
}

function authorityStep(authority: AuthorityEntry): Step<FilesContext> {
  return {
    name: authority.name,
    summary: `Generate ${authority.purpose}`,
    run: ifUsed(authority.name, (context) => convergeAuthority(context, authority)),
    repair: ifUsed(authority.name, (context) => checkAuthority(context, authority)),
  };
}

function leafStep(leaf: LeafEntry): Step<FilesContext> {
  return {
    name: leaf.name,
    summary: `Generate ${leaf.purpose}`,
    after: [optional(`certs/${leaf.authority}`)],
    run: ifUsed(leaf.authority, (context) => {
      const renewal = context.renewals.find(({ name }) => name === leaf.name);
      return renewal ? renew(context, renewal) : convergeLeaf(context, leaf);
    }),
    repair: true,
  };
}

const serviceAccountStep: Step<FilesContext> = {
  name: SERVICE_ACCOUNT_KEY.name,
  summary: 'Generate the key that signs service account tokens',
  run: (context) => convergeServiceAccountKey(context),
  repair: (context) => convergeServiceAccountKey(context, { mustExist: true }),
};

/** Ordered so that the phases can also run one at a time. */
export const certsPhase: Group<FilesContext> = {
  name: 'certs',
  summary: "Generate the control plane's keys and certificates",
  writesFiles: true,
  phases: [
    ...Object.values(AUTHORITIES).flatMap((ca) => [authorityStep(ca), ...leavesOf(ca.name).map(leafStep)]),
    serviceAccountStep,
  ],
};

/** For joining: a CA or service account key generated on this node would not match the cluster's. */
export const leafCertsPhase: Group<FilesContext> = { ...certsPhase, phases: LEAVES.map(leafStep) };

/** Renews the requested certificates. It does not run the other `certs` phases. */
export const renewCertsStep: Step<FilesContext> = {
  name: 'sign',
  summary: "Renew the control plane's certificates, including those in kubeconfigs",
  async run(context) {
    for (const renewal of context.renewals) await renew(context, renewal);
    return changedIf(context.renewals.length > 0);
  },
};
