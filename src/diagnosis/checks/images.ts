import { imageOf, imagesFor } from '../../../templates/images.ts';
import { tryPullImages } from '../../cri/pull.ts';
import { isError, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { CheckContext, ClusterCheckContext } from './context.ts';
import { containerdConfigFile } from './runtime-facts.ts';

export interface Pulls {
  pulled: boolean;
  findings: Finding[];
}

export const NO_PULLS: Pulls = { pulled: false, findings: [] };

/** The pause image that the runtime's own configuration names, whatever `imageRepository` says. */
export async function pullSandboxImage(context: CheckContext): Promise<Pulls> {
  const { cri, node, runtime } = context;
  const facts = await runtime();
  const image = facts.status?.settings.sandboxImage;
  if (image === undefined) return NO_PULLS;
  const policy = node.imagePullPolicy === 'Never' ? 'Never' : 'IfNotPresent';
  const { pulled, findings } = await tryPullImages(context, cri, [image], { policy, serial: false });
  const where = facts.status?.settings.root
    ? `sandbox_image in ${containerdConfigFile(facts)}`
    : "the runtime's pause image";
  const asSandboxImage = (finding: Finding): Finding => ({
    ...finding,
    id: 'sandbox-image-unavailable',
    cause: `No pod can start: the runtime's sandbox image is not on this host. ${finding.cause}`,
    remedies: [advice(`Import it, or set ${where} to an available image and restart the runtime.`)],
    check: 'SandboxImage',
  });
  return { pulled, findings: findings.map((finding) => (isError(finding) ? asSandboxImage(finding) : finding)) };
}

export async function pullClusterImages(context: ClusterCheckContext): Promise<Pulls> {
  const { cri, node, localAPIEndpoint } = context;
  const { cluster } = context.cluster;
  // Pods use the runtime's pause image, never the cluster's.
  const images = imagesFor(cluster).filter((image) =>
    localAPIEndpoint ? image !== imageOf(cluster, 'pause') : image === imageOf(cluster, 'kube-proxy'),
  );
  const options = { policy: node.imagePullPolicy, serial: node.imagePullSerial };
  const { pulled, findings } = await tryPullImages(context, cri, images, options);
  // A worker joins without kube-proxy, and the cluster may not run it at all.
  return { pulled, findings: localAPIEndpoint ? findings : findings.map((each) => ({ ...each, severity: 'warning' })) };
}
