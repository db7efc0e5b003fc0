import { basename, dirname, join } from 'node:path';
import type { CriClient } from '../../src/cri/client.ts';
import type { Context } from '../../src/host/context.ts';
import type { BundleIndex } from '../../src/install/bundle/format.ts';
import { exportImages, nodeSource } from '../../src/install/bundle/from-node.ts';
import { fullName } from '../../src/install/bundle/oci.ts';
import { pullImage } from '../../src/install/bundle/registry.ts';
import { indexOf, writeBundle, type BundleContents } from '../../src/install/bundle/write.ts';
import type { InstallOptions } from '../../src/install/context.ts';
import { releaseSource } from '../../src/install/releases.ts';
import { imagesOf, type AddOn } from '../../src/model/add-on.ts';
import type { ClusterConfiguration, PodNetwork } from '../../src/model/config.ts';
import { warningFinding } from '../../src/model/finding.ts';
import { changedIf } from '../../src/model/outcome.ts';
import { PROGRAM_NAMES } from '../../src/model/programs.ts';
import { advice } from '../../src/model/remedy.ts';
import type { Workflow } from '../../src/pipeline/phase.ts';
import type { Session } from '../../src/state/session.ts';
import { imagesFor } from '../../templates/images.ts';

export interface BundleRequest extends Omit<InstallOptions, 'bundle'> {
  path: string;
  architecture: string;
  cluster: ClusterConfiguration;
  podNetwork?: PodNetwork;
  addOn?: AddOn;
  moreImages: string[];
  plainHttp: string[];
  /** With `--from-node`, this host's runtime. */
  cri?: CriClient;
}

interface BundleContext extends Context {
  request: BundleRequest;
  imageNames: string[];
  contents: BundleContents;
}

export const bundleWorkflow: Workflow<BundleContext> = {
  command: 'bundle create',
  phases: [
    {
      name: 'programs',
      summary: 'Download and verify the programs',
      async run(context) {
        for (const name of PROGRAM_NAMES) await context.contents.source.fetch?.(context, name);
        return changedIf(true);
      },
    },
    {
      name: 'images',
      summary: "Pull the images, or export this host's",
      async run(context) {
        const { request, imageNames, contents } = context;
        if (request.cri) contents.images = await exportImages(context, request.cri, imageNames, contents.directory);
        else
          for (const name of imageNames)
            contents.images.push(await pullImage(context, name, { ...request, ...contents }));
        return changedIf(true);
      },
    },
    {
      name: 'archive',
      summary: 'Write the bundle',
      after: ['programs', 'images'],
      async run(context) {
        await writeBundle(context, context.request.path, context.contents);
        await context.host.files.remove(context.contents.directory);
        return changedIf(true);
      },
    },
  ],
};

export async function runBundleCreate(
  session: Session,
  request: BundleRequest,
): Promise<BundleIndex & { images: string[] }> {
  const { host, progress, report, waiting } = session;
  const { path, cluster, architecture, podNetwork, addOn, cri } = request;
  const { kubernetesVersion } = cluster;
  // Beside the bundle, where there is room for it. It stays after a failure, for the next run to go on from.
  const directory = join(dirname(path), `.${basename(path)}.downloads`);
  const source = cri
    ? await nodeSource(host, cri, kubernetesVersion)
    : releaseSource({ ...request, kubernetesVersion, directory });
  const contents = {
    kubernetesVersion,
    architecture,
    podNetwork,
    source,
    manifests: addOn?.sources ?? [],
    images: [],
    directory,
  };
  const imageNames = [
    ...new Set([...imagesFor(cluster), ...(addOn ? imagesOf(addOn) : []), ...request.moreImages].map(fullName)),
  ];
  if (addOn && !addOn.objects.some(({ object }) => object.kind === 'DaemonSet') && request.moreImages.length === 0) {
    const cause =
      "The pod network's manifests have no DaemonSet, so the bundle lacks the images of the pods that their operator creates.";
    report(warningFinding('bundle-lacks-image', cause, { remedies: [advice('Add those images with --image.')] }));
  }
  session.offerResume();
  await session.run(bundleWorkflow, { host, progress, report, waiting, request, imageNames, contents });
  return { ...indexOf(contents), images: imageNames };
}
