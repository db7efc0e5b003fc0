import { readKubeconfig } from '../../kube/access.ts';
import { podArguments } from '../../kube/manifest.ts';
import { describeDuration, timestamp } from '../../model/duration.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { kubeconfigPath, KUBELET_PKI_DIR } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import { chainsTo, readCertificates, validityAt, type Certificate } from '../../pki/certificate.ts';
import { readCredentials } from '../../pki/credentials.ts';
import { AUTHORITIES, clientIdentity, leavesOf, pairPaths } from '../../pki/inventory.ts';
import { pairMismatch } from '../../pki/mismatch.ts';
import { replaceCredential } from '../cluster/request.ts';
import type { DoctorContext } from './context.ts';

interface NodeCertificate {
  path: string;
  certificate: Certificate;
  /** Who renews it, which decides the remedy. */
  kind: 'authority' | 'control-plane' | 'external' | 'kubelet-client' | 'kubelet-serving';
}

const SOON_MS = 30 * 86400e3;
/** A kubelet has renewed its own by the time that this share of its life is left. */
const ROTATED_BY = 0.1;

const REMEDIES: Record<NodeCertificate['kind'], (context: DoctorContext) => Remedy[]> = {
  authority: () => [
    advice('A CA is not renewed automatically. Sign a new certificate for the same key, and copy it to every node.'),
  ],
  'control-plane': () => [command('Renew them:', 'nodeboot', 'certs', 'renew', 'all')],
  external: () => [advice("The CA's key is not on this node, so have the external CA sign new ones.")],
  'kubelet-client': ({ node }) =>
    node.role === 'worker'
      ? replaceCredential(kubeconfigPath('kubelet'))
      : [
          command('Issue a new one:', 'nodeboot', 'init', 'phase', 'kubeconfig', 'kubelet'),
          { kind: 'restart-service', service: 'kubelet' },
        ],
  'kubelet-serving': () => [
    advice('Remove that file and its key. The kubelet generates new ones at startup.'),
    { kind: 'restart-service', service: 'kubelet' },
  ],
};

export async function examineCertificates(context: DoctorContext): Promise<Finding[]> {
  const certificates = await readNodeCertificates(context);
  const now = context.host.clock.now();
  const ofKind = (kind: string): NodeCertificate[] => certificates.filter((one) => one.kind === kind);
  const dates = Object.entries(REMEDIES).flatMap(([kind, remedies]) =>
    checkDates(ofKind(kind), now, remedies(context)),
  );
  const missing = ofKind('kubelet-client').length > 0 ? [] : await explainNoKubeletCertificate(context);
  return [...dates, ...missing, ...(await findBrokenPairs(context)), ...(await findForeignCredentials(context))];
}

async function explainNoKubeletCertificate(context: DoctorContext): Promise<Finding[]> {
  const { files } = context.host;
  const read = await attemptRead(() => readKubeconfig(files, kubeconfigPath('kubelet')));
  // With a bootstrap token it gets one by itself.
  if (read.value?.token || (await files.exists(kubeconfigPath('bootstrap-kubelet')))) return [];
  const why = read.status === 'unreadable' ? read.failure.message : read.value?.whyNoCredential;
  const cause = `The kubelet has no client certificate, so it will not start again. ${why ?? ''}`.trim();
  return [errorFinding('kubelet-credential-missing', cause, { remedies: REMEDIES['kubelet-client'](context) })];
}

async function readNodeCertificates({ host: { files }, node }: DoctorContext): Promise<NodeCertificate[]> {
  const entry = (path: string, kind: NodeCertificate['kind'], pem: string | undefined): NodeCertificate[] =>
    readCertificates(pem)
      .slice(0, 1)
      .map((certificate) => ({ path, kind, certificate }));
  const etcd = node.manifests.etcd ? { local: { dataDir: '' } } : { external: { endpoints: [] } };
  const credentials = await readCredentials(files, { certificatesDir: node.certificatesDir, etcd });
  const kubelet = await readKubeconfig(files, kubeconfigPath('kubelet')).catch(() => undefined);
  const rotated = `${KUBELET_PKI_DIR}/kubelet-server-current.pem`;
  const serving = (await files.exists(rotated)) ? rotated : `${KUBELET_PKI_DIR}/kubelet.crt`;
  return [
    ...credentials.flatMap(({ kind, name, path, certificate, external }): NodeCertificate[] => {
      if (!certificate || name === 'kubelet.conf') return [];
      return [{ path, certificate, kind: kind === 'authority' ? kind : external ? 'external' : 'control-plane' }];
    }),
    ...entry(kubeconfigPath('kubelet'), 'kubelet-client', kubelet?.cert),
    ...entry(serving, 'kubelet-serving', await files.read(serving)),
  ];
}

/** Certificates issued together expire together, so those of one kind share a finding. */
function checkDates(certificates: NodeCertificate[], now: number, remedies: Remedy[]): Finding[] {
  const within = (validity: string): NodeCertificate[] =>
    certificates.filter(({ certificate }) => validityAt(certificate, now) === validity);
  const isSoon = ({ kind, certificate: { notBefore, notAfter } }: NodeCertificate): boolean =>
    notAfter - now < Math.min(SOON_MS, kind === 'kubelet-client' ? (notAfter - notBefore) * ROTATED_BY : SOON_MS);
  const [expired, early, soon] = [within('expired'), within('not-yet-valid'), within('valid').filter(isSoon)];
  const endOf = (some: NodeCertificate[]): number => Math.min(...some.map(({ certificate }) => certificate.notAfter));
  const details = (some: NodeCertificate[]): Pick<Finding, 'evidence' | 'remedies'> => ({
    evidence: [{ source: 'certificates', lines: some.map(describeDates) }],
    remedies,
  });
  // By default nobody verifies the certificate that the kubelet serves.
  const serious = certificates[0]?.kind === 'kubelet-serving' ? warningFinding : errorFinding;
  const findings: Finding[] = [];
  if (expired.length > 0) {
    const cause = `${subjectOf(expired)} expired ${describeDuration(now - endOf(expired))} ago.`;
    findings.push(serious('certificate-expired', cause, details(expired)));
  }
  if (early.length > 0) {
    const cause = `${subjectOf(early)} cannot be used yet: this host's clock says ${timestamp(now)}, so it is behind or has jumped.`;
    findings.push(serious('tls-clock-behind', cause, { ...details(early), remedies: [advice('Set the clock.')] }));
  }
  if (soon.length > 0) {
    const cause = `${subjectOf(soon)} will expire in ${describeDuration(endOf(soon) - now)}.`;
    findings.push(warningFinding('certificate-expiring', cause, details(soon)));
  }
  return findings;
}

function describeDates({ path, certificate }: NodeCertificate): string {
  return `${path}: from ${timestamp(certificate.notBefore)} to ${timestamp(certificate.notAfter)}`;
}

function subjectOf([first, ...others]: NodeCertificate[]): string {
  const whose = first?.kind.startsWith('kubelet')
    ? `The kubelet's ${first.kind.slice(8)} certificate`
    : 'The certificate';
  return `${whose} in ${first?.path}${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

/** A component keeps the pair that it has loaded, so one that is broken on disk may show only at its next start. */
async function findBrokenPairs({ host, node }: DoctorContext): Promise<Finding[]> {
  const { files, clock } = host;
  const flags = JSON.stringify(Object.values(node.manifests).map(podArguments));
  // An external etcd may verify its clients with another CA.
  const leaves = Object.values(AUTHORITIES).flatMap(({ name }) =>
    name === 'etcd-ca' && !node.manifests.etcd ? [] : leavesOf(name),
  );
  const findings = leaves.map(async (leaf) => {
    const { certPath, keyPath } = pairPaths(node.certificatesDir, leaf);
    const { certPath: caPath, keyPath: caKeyPath } = pairPaths(node.certificatesDir, AUTHORITIES[leaf.authority]);
    const [certPem, keyPem, caPem] = await Promise.all([certPath, keyPath, caPath].map((path) => files.read(path)));
    const identity = readCertificates(certPem)[0] ?? clientIdentity('');
    const authority = { bundle: readCertificates(caPem), certPath: caPath };
    const mismatch = pairMismatch({ certPem, keyPem }, { authority, identity, now: clock.now() });
    if (mismatch?.kind !== 'broken' || ![certPath, keyPath, caPath].every((path) => flags.includes(path))) return [];
    const renew = command('To issue a new one:', 'nodeboot', 'certs', 'renew', leaf.name);
    const remedies = [
      (await files.exists(caKeyPath)) ? renew : advice('Put a matching pair from your CA in its place.'),
    ];
    return errorFinding('certificate-unusable', `${certPath} ${mismatch.reason}.`, { remedies });
  });
  return (await Promise.all(findings)).flat();
}

/** Credentials left over from an earlier cluster. */
async function findForeignCredentials({ host, node }: DoctorContext): Promise<Finding[]> {
  const { files, machine } = host;
  const caPath = `${node.certificatesDir}/ca.crt`;
  const authorities = readCertificates(await files.read(caPath));
  const personal = `${machine.environment.HOME ?? '/root'}/.kube/config`;
  const own = (['kubelet', 'admin', 'controller-manager', 'scheduler'] as const).map((name) => kubeconfigPath(name));
  const findings: Finding[] = [];
  for (const path of [...own, personal]) {
    const access = await readKubeconfig(files, path).catch(() => undefined);
    const chain = readCertificates(access?.cert);
    const [leaf] = chain;
    if (
      path === personal &&
      leaf &&
      access?.server === node.server &&
      validityAt(leaf, host.clock.now()) === 'expired'
    ) {
      const cause = `The certificate in ${path} expired on ${timestamp(leaf.notAfter)}, so kubectl is not authorized.`;
      const remedies = [command('Replace it with the current admin.conf:', 'cp', '-b', kubeconfigPath('admin'), path)];
      findings.push(warningFinding('certificate-expired', cause, { remedies }));
    }
    if (authorities.length === 0 || chain.length === 0 || chainsTo(chain, authorities)) continue;
    // A user's own kubeconfig may be for another cluster.
    if (path === personal && access?.server !== node.server) continue;
    const cause = `The certificate in ${path} is not signed by ${caPath}, so it is from another cluster.`;
    const fix =
      path === personal ? 'Replace it with a copy of admin.conf.' : 'Move it away, and run init or join again.';
    const finding = path === personal ? warningFinding : errorFinding;
    findings.push(finding('certificate-foreign', cause, { remedies: [advice(fix)] }));
  }
  return findings;
}
