// A kubelet generates two RSA keys for its serving certificate before it does anything else, unless it finds one.
import { kubeletArgument, kubeletSetting } from '../../diagnosis/checks/kubelet-settings.ts';
import { warningFinding } from '../../model/finding.ts';
import { KUBELET_CONFIG, KUBELET_DIR, KUBELET_PKI_DIR } from '../../model/paths.ts';
import {
  matchesKey,
  readCertificate,
  readCertificates,
  validityAt,
  type Certificate,
  type Identity,
} from '../../pki/certificate.ts';
import { checkClock, lifetimeFromNow } from '../../pki/clock.ts';
import { CERTIFICATE_MODE, SECRET_MODE } from '../../pki/inventory.ts';
import { issueAuthority, issueCertificate } from '../../pki/issue.ts';
import type { KeyMaker } from '../../pki/key-maker.ts';
import { privateKeyPem, readPrivateKey } from '../../pki/keys.ts';
import type { NodeContext } from '../context.ts';

/** The kubelet's own kind of key, which `tlsCipherSuites` may rely on. */
const SERVING_KEY = { name: 'kubelet-server', algorithm: 'RSA-2048' } as const;
const CA_KEY = { name: 'kubelet-server-ca', algorithm: 'ECDSA-P256' } as const;
const CERTIFICATE = `${KUBELET_PKI_DIR}/kubelet.crt`;
const KEY = `${KUBELET_PKI_DIR}/kubelet.key`;
const YEAR_MS = 365 * 86_400_000;

/** Call it before preparing other keys, which these would wait for. */
export function prepareServingKeys(keys: KeyMaker): void {
  for (const { algorithm, name } of [CA_KEY, SERVING_KEY]) keys.prepare(algorithm, [name]);
}

async function hasDefaultCertificate(context: NodeContext): Promise<boolean> {
  const { settings } = context;
  const sources = { ...context, ...settings, cluster: settings };
  const others = await Promise.all([
    kubeletSetting(sources, 'tlsCertFile', 'tls-cert-file'),
    kubeletSetting(sources, 'serverTLSBootstrap', 'rotate-server-certificates'),
    ...['cert-dir', 'config-dir'].map((flag) => kubeletArgument(sources, flag)),
  ]);
  const isAbsentOr = async (flag: string, value: string): Promise<boolean> =>
    ((await kubeletArgument(sources, flag))?.value ?? value) === value;
  // With a configuration file of its own, the kubelet may be making its certificate at this moment.
  const isUsual =
    (await isAbsentOr('config', KUBELET_CONFIG)) && (await isAbsentOr('hostname-override', settings.node.name));
  return isUsual && others.every((setting) => !setting?.value);
}

/** One that a kubelet made, or nodeboot for it, and that nobody would miss. */
function isSelfSigned(certificate: Certificate | undefined): boolean {
  return /@\d+$/.test(certificate?.commonName ?? '');
}

/** Whether a kubelet can start with the present pair. A self-signed one also has to be for this node, and current. */
async function isUsable({ host, settings }: NodeContext, certificate: Certificate | undefined): Promise<boolean> {
  const key = readPrivateKey(await host.files.read(KEY));
  if (!certificate || (key ? !matchesKey(certificate, key) : isSelfSigned(certificate))) return false;
  // The operator's key may be of a kind that only the kubelet reads.
  if (!isSelfSigned(certificate)) return ((await host.files.stat(KEY))?.size ?? 0) > 0;
  return certificate.altNames.includes(settings.node.name) && validityAt(certificate, host.clock.now()) === 'valid';
}

async function keepCopies({ host: { files }, report }: NodeContext): Promise<void> {
  for (const path of [KEY, CERTIFICATE]) {
    const content = await files.readBytes(path);
    if (!content?.length) continue;
    await files.ensure(`${path}.replaced`, content, SECRET_MODE);
    report(
      warningFinding(
        'credential-misfit',
        `${path} is not part of a usable pair, so it is replaced. The old one is in ${path}.replaced.`,
      ),
    );
  }
}

/** Writes what the kubelet would: a certificate for its name, followed by the CA that signed it and whose key is dropped. */
export async function writeSelfSigned(context: NodeContext): Promise<void> {
  const { host, settings, keys } = context;
  const { files } = host;
  const lifetime = lifetimeFromNow(host, settings, YEAR_MS);
  if (checkClock(lifetime.now).length > 0 || !(await hasDefaultCertificate(context))) return;
  const present = readCertificate(await files.read(CERTIFICATE));
  if (await isUsable(context, present)) return;
  if (!isSelfSigned(present)) await keepCopies(context);

  const [{ name }, seconds] = [settings.node, Math.floor(lifetime.now / 1000)];
  const key = await keys.take(SERVING_KEY.algorithm, SERVING_KEY.name);
  const caKey = await keys.take(CA_KEY.algorithm, CA_KEY.name);
  const caPem = issueAuthority(`${name}-ca@${seconds}`, caKey, lifetime, []);
  const identity: Identity = {
    commonName: `${name}@${seconds}`,
    organizations: [],
    altNames: [name],
    usages: ['server'],
  };
  const chain = readCertificates(caPem).map((certificate) =>
    issueCertificate(identity, key, { certificate, key: caKey }, lifetime),
  );
  await files.makeDirectory(KUBELET_DIR, 0o700);
  // In this order, an interruption never leaves the new key where it would be taken for the operator's.
  for (const path of [KEY, CERTIFICATE]) await files.remove(path);
  await files.write(CERTIFICATE, [...chain, caPem].join(''), CERTIFICATE_MODE);
  await files.write(KEY, privateKeyPem(key), SECRET_MODE);
}
