import type { Host } from '../../host/host.ts';
import { ARCHITECTURES, PROGRAM_NAMES } from '../../model/programs.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';

interface Distribution {
  /** Matched against the words of `ID` and `ID_LIKE` in os-release. */
  ids: string[];
  install: string[];
  /** Where the package is not named after the program. Null is a program that the distribution does not package. */
  packages: Record<string, string | null>;
  /** For a program that needs another repository first. */
  scripts?: Record<string, string>;
}

const EVERYWHERE: Distribution['packages'] = {
  cp: 'coreutils',
  mount: 'util-linux',
  umount: 'util-linux',
  losetup: 'util-linux',
  ip: 'iproute2',
  conntrack: 'conntrack-tools',
  crio: 'cri-o',
  'cri-docker': null,
};

const DISTRIBUTIONS: Distribution[] = [
  {
    ids: ['debian', 'ubuntu'],
    install: ['apt-get', 'install'],
    packages: {
      mount: 'mount',
      umount: 'mount',
      losetup: 'mount',
      conntrack: 'conntrack',
      'cni-plugins': 'containernetworking-plugins',
    },
  },
  // Before Fedora, which these name in ID_LIKE.
  {
    ids: ['rhel', 'centos', 'ol'],
    install: ['dnf', 'install'],
    packages: { ip: 'iproute', 'cni-plugins': 'containernetworking-plugins' },
    scripts: {
      containerd:
        'dnf install dnf-plugins-core && dnf config-manager --add-repo https://download.docker.com/linux/rhel/docker-ce.repo && dnf install containerd.io',
    },
  },
  {
    ids: ['fedora'],
    install: ['dnf', 'install'],
    packages: { ip: 'iproute', 'cni-plugins': 'containernetworking-plugins' },
  },
  { ids: ['suse', 'opensuse'], install: ['zypper', 'install'], packages: { kubelet: 'kubernetes-kubelet' } },
  { ids: ['alpine'], install: ['apk', 'add'], packages: {} },
  { ids: ['arch', 'artix'], install: ['pacman', '-S'], packages: {} },
  { ids: ['void'], install: ['xbps-install'], packages: { kubelet: 'kubernetes' } },
  { ids: ['gentoo'], install: ['emerge'], packages: {} },
];

export async function hasGlibc({ files }: Host): Promise<boolean> {
  return (await files.existing(['/lib64/ld-linux-x86-64.so.2', '/lib/ld-linux-aarch64.so.1'])).length > 0;
}

/** How to get a program, or `cni-plugins`, that this host lacks. */
export async function installRemedy(host: Host, program: string): Promise<Remedy> {
  const isUpstream =
    PROGRAM_NAMES.some((name) => name === program) && ARCHITECTURES.some((one) => one === host.machine.architecture);
  if (!isUpstream || (program === 'kubelet' && !(await hasGlibc(host)))) return packageRemedy(host, program);
  return command(`Install ${program} from its release. Or add --install to init or join.`, 'nodeboot', 'install');
}

/** The same, from this distribution. */
export async function packageRemedy({ files }: Host, program: string): Promise<Remedy> {
  const release = (await files.tryRead('/etc/os-release')) ?? (await files.tryRead('/usr/lib/os-release')) ?? '';
  const ids = [...release.matchAll(/^ID(?:_LIKE)?=["']?([^"'\n]*)/gm)].flatMap(([, words = '']) => words.split(' '));
  const distribution = DISTRIBUTIONS.find((each) => each.ids.some((id) => ids.includes(id)));
  const script = distribution?.scripts?.[program];
  if (script) return command(`Install ${program}, from its own repository.`, 'sh', '-c', script);
  const name = { [program]: program, ...EVERYWHERE, ...distribution?.packages }[program];
  if (!distribution || !name) return advice(`Install ${program}.`);
  const note = program === 'kubelet' ? ", from Kubernetes' own repository if the distribution has none" : '';
  return command(`Install ${program}${note}.`, ...distribution.install, name);
}
