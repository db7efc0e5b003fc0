// A kubelet generates two RSA keys for its serving certificate before it does anything else, unless it finds one.
import { kubeletArgument, kubeletSetting } from '../../diagnosis/checks/kubelet-settings.ts';
import { KUBELET_CONFIG, KUBELET_DIR, KUBELET_PKI_DIR } from '../../model/paths.ts';
import { readCertificates, type Identity } from '../../pki/certificate.ts';
import { checkClock, lifetimeFromNow } from '../../pki/clock.ts';
import { CERTIFICATE_MODE, SECRET_MODE } from '../../pki/inventory.ts';
import { issueAuthority, issueCertificate } from '../../pki/issue.ts';
import type { KeyMaker } from '../../pki/key-maker.ts';
import { privateKeyPem, readPrivateKey } from '../../pki/keys.ts';
import type { NodeContext } from '../context.ts';

/** The kubelet's own kind of key, which `tlsCipherSuites` may rely on. */
const SERVING_KEY = { name: 'kubelet-server', algorithm: 'RSA-2048' } as const;
const CERTIFICATE = `${KUBELET_PKI_DIR}/kubelet.crt`;
const KEY = `${KUBELET_PKI_DIR}/kubelet.key`;
const YEAR_MS = 365 * 86_400_000;

export function prepareServingKey(keys: KeyMaker): void {
  keys.prepare(SERVING_KEY.algorithm, [SERVING_KEY.name]);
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

/** Writes what the kubelet would: a certificate for its name, followed by the CA that signed it and whose key is dropped. */
export async function writeSelfSigned(context: NodeContext): Promise<void> {
  const { host, settings, keys } = context;
  const { files } = host;
  const lifetime = lifetimeFromNow(host, settings, YEAR_MS);
  if ((await files.exists(CERTIFICATE)) || checkClock(lifetime.now).length > 0) return;
  if (!(await hasDefaultCertificate(context))) return;
  // The kubelet refuses a key without a certificate, which is what an interrupted run leaves.
  const present = await files.read(KEY);
  const key =
    present === undefined ? await keys.take(SERVING_KEY.algorithm, SERVING_KEY.name) : readPrivateKey(present);
  if (!key) return;

  const [{ name }, seconds] = [settings.node, Math.floor(lifetime.now / 1000)];
  const caKey = await keys.take('ECDSA-P256');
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
  if (present === undefined) await files.write(KEY, privateKeyPem(key), SECRET_MODE);
  await files.write(CERTIFICATE, [...chain, caPem].join(''), CERTIFICATE_MODE);
}
