/** What to do about a finding. It is data: the init's adapter words it, and `--fix` carries out the safe kinds. */
export type Remedy =
  | { kind: 'advice'; text: string }
  /** A command that is the same under every init. */
  | { kind: 'command'; text: string; argv: string[] }
  /** The same, but one that only looks. */
  | { kind: 'inspect'; argv: string[] }
  | { kind: 'restart-service'; service: string }
  /** Start it now and at every boot. */
  | { kind: 'enable-service'; service: string }
  | { kind: 'read-log'; service: string }
  | { kind: 'set-service-environment'; service: string; variables: Record<string, string> }
  | { kind: 'persist-sysctl'; key: string; value: string }
  | { kind: 'load-module'; module: string }
  | { kind: 'share-mounts' }
  | { kind: 'mount-cgroups' }
  | { kind: 'disable-swap' }
  | { kind: 'enable-cri-plugin'; configFile: string }
  | { kind: 'set-cgroup-driver'; configFile: string; driver: CgroupDriver };

export type CgroupDriver = 'systemd' | 'cgroupfs';

export function advice(text: string): Remedy {
  return { kind: 'advice', text };
}

export function command(text: string, ...argv: string[]): Remedy {
  return { kind: 'command', text, argv };
}

/** A remedy in the words of one init. */
export interface WordedRemedy {
  kind: Remedy['kind'];
  purpose: 'fix' | 'look';
  text?: string;
  /** Ready to paste into a shell. */
  commands: string[];
}
