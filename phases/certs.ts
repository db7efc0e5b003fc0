import type { ControlPlaneSettings } from '../src/model/config.ts';
import { skipped, type Outcome } from '../src/model/outcome.ts';
import type { FilesContext } from '../src/node/context.ts';
import { optional, type Group, type Step } from '../src/pipeline/phase.ts';
import { convergeAuthority } from '../src/pki/converge-authority.ts';
import { convergeLeaf } from '../src/pki/converge-leaf.ts';
import { convergeServiceAccountKey } from '../src/pki/converge-service-account-key.ts';
import { AUTHORITIES, leavesOf, usesAuthority, type AuthorityEntry } from '../src/pki/inventory.ts';
import type { PkiWork } from '../src/pki/reissue.ts';

type Context = FilesContext<ControlPlaneSettings>;

/** A CA, then each certificate that it signs. */
function stepsOf(authority: AuthorityEntry): Step<Context>[] {
  const ifUsed = async (work: PkiWork, converge: () => Promise<Outcome>): Promise<Outcome> =>
    usesAuthority(work.settings.cluster, authority.name) ? converge() : skipped('etcd is external');
  return [
    {
      name: authority.name,
      summary: `Make ${authority.purpose}`,
      run: (work) => ifUsed(work, () => convergeAuthority(work, authority)),
    },
    ...leavesOf(authority.name).map((leaf): Step<Context> => ({
      name: leaf.name,
      summary: `Make ${leaf.purpose}`,
      after: [optional(`certs/${authority.name}`)],
      run: (work) => ifUsed(work, () => convergeLeaf(work, leaf)),
    })),
  ];
}

/** In an order in which they can also run one by one. */
export const certsSteps: Step<Context>[] = [
  ...Object.values(AUTHORITIES).flatMap(stepsOf),
  { name: 'sa', summary: 'Make the key that signs service account tokens', run: convergeServiceAccountKey },
];

export const certsPhase: Group<Context> = {
  name: 'certs',
  summary: "Make the control plane's keys and certificates",
  phases: certsSteps,
};
