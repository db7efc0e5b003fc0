import { expect } from 'vitest';
import { kubeletService } from '../../../templates/services/kubelet.ts';
import { eventually } from '../../lab/eventually.ts';
import type { Host, HostOptions } from '../../lab/host.ts';
import type { Lab } from '../../lab/lab.ts';

export const FLAGS_ENV = '/var/lib/kubelet/kubeadm-flags.env';
export const PROXY = `http://me:p$s"w\\d \`id\`%h'@proxy.invalid:3128`;

/** Stands in for the kubelet: notes how it was started, leaves a child behind, and exits while /root/fail exists. */
const STAND_IN = `#!/bin/sh
printf '%s\\n' "$@" >/root/arguments.$$
echo "started as $$" >&2
[ ! -e /root/fail ] || { echo 'last word' >&2; exit 1; }
sleep 1000 </dev/null >/dev/null 2>&1 &
echo $! >/root/child.$$
exec sleep 2000
`;

export const service = kubeletService({
  program: '/usr/local/bin/kubelet',
  environment: { HTTPS_PROXY: PROXY },
  runtimeService: 'containerd',
});

type Call = [member: string, ...args: unknown[]];

export const SET_UP: Call[] = [
  ['install', service],
  ['enable', 'kubelet'],
  ['start', 'kubelet'],
];

export const soon = <T>(attempt: () => Promise<T>) => eventually(attempt, { timeoutMs: 60_000, intervalMs: 200 });

/** A test host's init adapter, driven from outside. */
export class Adapter {
  constructor(
    readonly host: Host,
    private readonly driver: string,
    private readonly adapter?: string,
  ) {}

  static async on(lab: Lab, name: string, options: HostOptions, adapter?: string) {
    const files = { [service.program]: STAND_IN, ...options.files };
    const host = await lab.host(name, { images: false, ...options, files });
    return new Adapter(host, await host.installScript('test/e2e/support/adapter-driver.ts'), adapter);
  }

  async calls(calls: Call[], { preview = false, wrapper = [] as string[] } = {}) {
    const input = JSON.stringify({ calls, adapter: this.adapter, preview });
    return JSON.parse(await this.host.must([...wrapper, 'node', this.driver], { input }));
  }

  async call(...call: Call) {
    return (await this.calls([call]))[0];
  }

  /** Waits for a process of the stand-in, other than `old`, to be up, and tells how it was started. */
  process(old?: number) {
    return soon(async () => {
      const { pid } = await this.call('state', 'kubelet');
      expect(pid).toBeDefined();
      expect(pid).not.toBe(old);
      const seen = await this.host.must(
        `grep -q 2000 /proc/${pid}/cmdline; cat /root/child.${pid} /root/arguments.${pid} /proc/${pid}/environ`,
      );
      const [child, ...lines] = seen.split('\n');
      return { pid: pid as number, child: Number(child), environment: lines.pop()!.split('\0'), arguments: lines };
    });
  }

  async isAlive(pid: number) {
    return (await this.host.sh(`grep -q '^State:.[^Z]' /proc/${pid}/status`)).status === 0;
  }

  /** Runs a remedy's commands as a user would, and gives what they print. */
  async follow(remedy: object) {
    const { commands } = await this.call('word', remedy);
    return this.host.must(commands.join('\n'));
  }
}
