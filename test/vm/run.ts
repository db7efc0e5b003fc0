// `npm run test:vm`: `init --fix` and a real reboot, on an emulated machine with its own kernel, swap and cgroup v2.
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { buildIfStale } from '../lab/build.ts';
import { clusterConfig, podManifest } from '../lab/cluster.ts';
import { baseSystem, layer, release, type Release } from '../lab/disks.ts';
import { cniConfig, containerdConfig } from '../lab/host-files.ts';
import { Lab } from '../lab/lab.ts';
import { checkout, installMissing, labText } from '../lab/machine.ts';

const vmFile = (name: string): string => join(checkout, 'test/vm', name);

function furnish(root: string, kubernetes: Release): void {
  const files = {
    'etc/hosts': '127.0.0.1 localhost\n10.77.0.11 vm\n',
    'etc/resolv.conf': 'nameserver 10.77.0.1\n',
    'etc/containerd/config.toml': containerdConfig(kubernetes.pauseImage, true),
    'etc/cni/net.d/10-lab.conflist': cniConfig({ number: 11, family: 'ipv4', forwarding: false }),
    'root/cluster.yaml': clusterConfig(),
    'root/pod.json': JSON.stringify(podManifest('after-reboot', 'vm')),
    'root/scenario.sh': readFileSync(vmFile('scenario.sh'), 'utf8'),
    'root/logs.sh': labText('guest/logs.sh'),
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }

  cpSync(process.execPath, join(root, 'usr/local/bin/node'));
  for (const name of ['kubelet', 'kubectl']) cpSync(join(kubernetes.programs, name), join(root, 'usr/bin', name));
  for (const name of ['bin', 'dist', 'package.json']) {
    cpSync(join(checkout, name), join(root, 'opt/nodeboot', name), { recursive: true });
  }
  symlinkSync('/opt/nodeboot/bin/nodeboot.js', join(root, 'usr/local/bin/nodeboot'));
}

async function passes(directory: string): Promise<boolean> {
  const options = [
    ['-accel', 'tcg,thread=multi', '-cpu', 'max', '-smp', '2', '-m', '4096'],
    ['-nic', 'none', '-display', 'none', '-monitor', 'none', '-serial', 'stdio'],
    ['-kernel', 'kernel', '-initrd', 'initrd'],
    ['-append', 'root=/dev/vda rw console=ttyS0 quiet loglevel=1 mitigations=off systemd.show_status=no'],
    ...['root.img', 'swap.img'].map((disk) => ['-drive', `file=${disk},format=raw,if=virtio,cache=unsafe`]),
  ].flat();

  let passed = false;
  for await (const line of execa({
    cwd: directory,
    stdin: 'ignore',
    timeout: 45 * 60_000,
  })`qemu-system-x86_64 ${options}`) {
    console.log(line);
    passed ||= line.trim() === 'PASSED';
  }
  return passed;
}

if (process.arch !== 'x64')
  throw new Error('The emulated machine takes its programs from this one, which has to be x64.');
await buildIfStale();
const lab = await Lab.create(); // for a folder that is sure to be removed
await installMissing({ 'qemu-system-x86_64': 'qemu-system-x86', 'mkfs.ext4': 'e2fsprogs' });

const packages = 'systemd systemd-sysv dbus udev linux-image-cloud-amd64';
const [system, kubernetes] = await Promise.all([
  layer('vm', packages, readFileSync(vmFile('prepare.sh'), 'utf8')),
  release(),
]);
const directory = join(lab.folder, 'vm');
furnish(join(directory, 'upper'), kubernetes);
await execa`unshare --mount bash ${vmFile('disk.sh')} ${directory} ${system}:${await baseSystem()} ${kubernetes.containerdRoot}`;

console.log('Booting. Under emulation the whole run takes many minutes.');
process.exitCode = (await passes(directory)) ? 0 : 1;
await lab.destroy();
