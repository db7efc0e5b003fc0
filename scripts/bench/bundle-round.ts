// From a bundle to a Ready node, beside the same on a host that has its programs and images. kubeadm has no such path.
import { bareConfig, bareHost, createBundle } from '../../test/lab/bundles.ts';
import { configPath } from '../../test/lab/cluster.ts';
import type { Host, HostOptions } from '../../test/lab/host.ts';
import { Lab } from '../../test/lab/lab.ts';
import { succeeded } from '../../test/lab/running.ts';
import type { MeasureName, Sample } from './measures.ts';

export const bundleMeasures: MeasureName[] = ['bare-ready', 'prepared-ready', 'bundle-memory'];
const INIT = ['nodeboot', 'init', '--config', configPath, '--pod-network', 'bridge'];

/** Pushes an image whose one layer has nine times the bundle's size. Zeros will do, since nothing compresses them. */
async function pushLargeImage({ gateway }: Lab, bundle: string): Promise<string> {
  const name = 'lab.invalid/large:1';
  await gateway.must(`mkdir /var/tmp/large; cd /var/tmp/large
    truncate -s $((9 * $(stat -c %s ${bundle}))) zeros; tar -cf layer.tar zeros; rm zeros
    printf '{"architecture":"%s","os":"linux","rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' $(dpkg --print-architecture) $(sha256sum layer.tar | head -c 64) >config.json
    echo '[{"RepoTags":["${name}"]}]' >manifest.json; tar --remove-files -cf ../large.tar *`);
  await gateway.push({ address: `${gateway.address}:5000` }, ['/var/tmp/large.tar'], { keepPaths: true });
  await gateway.must('rm -r /var/tmp/*');
  return name;
}

export async function runBundleRounds(
  pairs: number,
  wanted: Set<MeasureName>,
  hostOptions: HostOptions,
): Promise<Sample[]> {
  const lab = await Lab.create();
  const samples: Sample[] = [];
  const measure = async (booting: Promise<Host>, args: string[]): Promise<{ seconds: number; megabytes: number }> => {
    const host = await booting;
    // What earlier steps wrote would otherwise be flushed during this one.
    await host.must('sync -f /var/lib/containerd');
    const { ms } = succeeded(await host.run(['busybox', 'time', '-f', '%M', '-o', '/run/peak', ...INIT, ...args]));
    const megabytes = (Number(await host.read('/run/peak')) * 1024) / 1e6;
    await host.destroy();
    return { seconds: ms / 1000, megabytes };
  };
  try {
    await lab.site();
    const bundle = await createBundle(lab, 'usual.tar');
    const prepared = {
      ...hostOptions,
      containerd: 2,
      cni: false,
      files: { ...hostOptions.files, [configPath]: bareConfig },
    } as const;
    for (let pair = 1; pair <= pairs && (wanted.has('bare-ready') || wanted.has('prepared-ready')); pair++) {
      const bare = await measure(bareHost(lab, `bare${pair}`, hostOptions), ['--bundle', bundle]);
      const { seconds } = await measure(lab.host(`prepared${pair}`, prepared), []);
      samples.push({ 'bare-ready': bare.seconds, 'prepared-ready': seconds });
      console.error(
        `${pair}/${pairs} bare ${bare.seconds.toFixed(1)} s and ${bare.megabytes.toFixed(0)} MB, prepared ${seconds.toFixed(1)} s`,
      );
    }
    // Once, since it takes minutes and some 30 GB of disk.
    if (wanted.has('bundle-memory')) {
      const large = await createBundle(lab, 'large.tar', [`--image=${await pushLargeImage(lab, bundle)}`]);
      await lab.gateway.must('rm -r /srv/registry');
      samples.push({
        'bundle-memory': (await measure(bareHost(lab, 'large', hostOptions), ['--bundle', large])).megabytes,
      });
    }
    return samples;
  } finally {
    await lab.destroy();
  }
}
