/** What to do about a finding. The init system's adapter turns it into commands, and `--fix` applies the safe kinds. */
export type Remedy =
  | { kind: 'advice'; text: string }
  /** A command that is the same under every init system. */
  | { kind: 'command'; text: string; argv: string[] }
  /** The same, but read-only. */
  | { kind: 'inspect'; argv: string[] }
  | { kind: 'restart-service'; service: string }
  /** Start it now and at every boot. */
  | { kind: 'enable-service'; service: string }
  | { kind: 'read-log'; service: string }
  | { kind: 'set-service-environment'; service: string; variables: Record<string, string> }
  | { kind: 'persist-sysctl'; key: string; value: string }
  | { kind: 'load-module'; module: string }
  | { kind: 'share-mounts' }
  /** With `over`, on top of a mount that has no controllers. */
  | { kind: 'mount-cgroups'; over?: boolean }
  | { kind: 'disable-swap' }
  | { kind: 'enable-cri-plugin'; configFile: string }
  | { kind: 'set-sandbox-image'; configFile: string; image: string }
  | { kind: 'set-cgroup-driver'; configFile: string; driver: CgroupDriver }
  /** From another nodeboot process, whose own adapter has worded it. */
  | { kind: 'remote'; worded: WordedRemedy };

export type CgroupDriver = 'systemd' | 'cgroupfs';

export function advice(text: string): Remedy {
  return { kind: 'advice', text };
}

export function command(text: string, ...argv: string[]): Remedy {
  return { kind: 'command', text, argv };
}

export function inspect(...argv: string[]): Remedy {
  return { kind: 'inspect', argv };
}

/** A remedy as text and commands for one init system. */
export interface WordedRemedy {
  kind: Remedy['kind'];
  purpose: 'fix' | 'look';
  text?: string;
  /** Ready to paste into a shell. */
  commands: string[];
}
