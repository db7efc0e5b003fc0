import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { skipped, type Outcome } from '../../src/model/outcome.ts';
import { convergeAuthority } from '../../src/node/certificates/authority.ts';
import { convergeLeaf } from '../../src/node/certificates/leaf.ts';
import type { PkiWork } from '../../src/node/certificates/reissue.ts';
import { convergeServiceAccountKey } from '../../src/node/certificates/service-account-key.ts';
import type { FilesContext } from '../../src/node/context.ts';
import { optional, type Group, type Step } from '../../src/pipeline/phase.ts';
import { AUTHORITIES, leavesOf, usesAuthority, type AuthorityEntry } from '../../src/pki/inventory.ts';

/** A CA, then each certificate that it signs. */
function stepsOf(authority: AuthorityEntry): Step<FilesContext<ControlPlaneSettings>>[] {
  const ifUsed = async (context: PkiWork, converge: () => Promise<Outcome>): Promise<Outcome> =>
    usesAuthority(context.settings.cluster, authority.name) ? converge() : skipped('etcd is external');
  return [
    {
      name: authority.name,
      summary: `Make ${authority.purpose}`,
      run: (context) => ifUsed(context, () => convergeAuthority(context, authority)),
    },
    ...leavesOf(authority.name).map((leaf): Step<FilesContext<ControlPlaneSettings>> => ({
      name: leaf.name,
      summary: `Make ${leaf.purpose}`,
      after: [optional(`certs/${authority.name}`)],
      run: (context) => ifUsed(context, () => convergeLeaf(context, leaf)),
    })),
  ];
}

/** In an order in which they can also run one by one. */
export const certsSteps: Step<FilesContext<ControlPlaneSettings>>[] = [
  ...Object.values(AUTHORITIES).flatMap(stepsOf),
  { name: 'sa', summary: 'Make the key that signs service account tokens', run: convergeServiceAccountKey },
];

export const certsPhase: Group<FilesContext<ControlPlaneSettings>> = {
  name: 'certs',
  summary: "Make the control plane's keys and certificates",
  phases: certsSteps,
};
