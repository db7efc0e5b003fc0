import { resolve } from 'node:path';
import { Args, Flags } from '@oclif/core';
import { runBundleCreate } from '../../phases/bundle/workflow.ts';
import { detectCriSocket } from '../../src/config/defaults.ts';
import { loadCluster } from '../../src/config/load-init.ts';
import { readAddOn } from '../../src/config/pod-network.ts';
import { imageName } from '../../src/config/schema/values.ts';
import { CriClient } from '../../src/cri/client.ts';
import { checkOutputFile } from '../../src/host/output-file.ts';
import { BUNDLE } from '../../src/install/bundle/format.ts';
import { invalid } from '../../src/model/failure.ts';
import { ARCHITECTURES } from '../../src/model/programs.ts';
import { describeBytes } from '../../src/model/quantity.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { imageFlags, initConfigFlags, many, podNetworkFlag } from '../support/config-flags.ts';
import { overwriteFlag, timingsFlag } from '../support/flags.ts';
import { downloadFlags, sourceOf } from '../support/install-flags.ts';

function wordsOf(values: string[] = []): string[] {
  return values.flatMap((value) => value.split(',').map((word) => word.trim())).filter(Boolean);
}

export default class BundleCreate extends BaseCommand {
  static override summary =
    'Write the programs, manifests and images of a node to one archive, for hosts with no network.';
  static override description =
    'It needs neither root nor a container runtime. After a failure, run it again to resume the downloads. Give the archive to init, join, install or upgrade with --bundle.';
  static override examples = [
    'nodeboot bundle create kubernetes.tar --kubernetes-version v1.34.3',
    'nodeboot bundle create kubernetes.tar --config cluster.yaml --pod-network kube-flannel.yml --image nginx:1.29',
  ];
  static override args = {
    file: Args.string({ description: 'The tar file to write.', required: true, ignoreStdin: true }),
  };
  static override flags = {
    config: imageFlags.config,
    'image-repository': imageFlags['image-repository'],
    'kubernetes-version': imageFlags['kubernetes-version'],
    'pod-network': podNetworkFlag(
      "The pod network that `init` then installs by default: bridge, or a CNI add-on's manifests.",
    ),
    image: many('IMAGE', 'More images to include.'),
    arch: Flags.string({
      options: [...ARCHITECTURES],
      summary: "The architecture of the hosts. By default, this one's.",
    }),
    'plain-http': many('REGISTRY', 'Registries to pull from without TLS.'),
    'from-node': Flags.boolean({
      summary: 'Take the programs and images from this host, as root, and download nothing.',
      exclusive: ['arch', 'plain-http', ...Object.keys(downloadFlags)],
    }),
    'cri-socket': { ...initConfigFlags['cri-socket'], dependsOn: ['from-node'] },
    ...downloadFlags,
    ...overwriteFlag,
    ...timingsFlag,
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags } = await this.parse(BundleCreate);
    const { host } = session;
    const path = resolve(host.machine.workingDirectory, args.file);
    const moreImages = wordsOf(flags.image);
    const wrong = moreImages.find((image) => !imageName.safeParse(image).success);
    if (wrong) throw invalid('usage', `--image takes a name such as registry.example.com/app:1.0, not "${wrong}".`);
    await checkOutputFile(host.files, path, BUNDLE, flags.force);
    const { cluster, nodeboot, criSocket, findings } = await loadCluster(host, flags);
    findings.forEach(session.report);

    const contents = await runBundleCreate(session, {
      ...(await sourceOf(session, flags)),
      path,
      cluster,
      moreImages,
      architecture: flags.arch ?? host.machine.architecture,
      podNetwork: nodeboot?.podNetwork,
      addOn: await readAddOn(host, nodeboot?.podNetwork),
      plainHttp: wordsOf(flags['plain-http']),
      cri: flags['from-node'] ? new CriClient(host, criSocket ?? (await detectCriSocket(host))) : undefined,
    });
    const { size = 0 } = (await host.files.stat(path)) ?? {};
    const what = `Kubernetes ${contents.kubernetesVersion} for ${contents.architecture}, with ${contents.images.length} images`;
    return { text: `\nWrote ${path}, ${describeBytes(size)}: ${what}.`, fields: { file: path, size, ...contents } };
  }
}
