import { execa } from 'execa';

export interface HelpFlag {
  long: string;
  short?: string;
  /** As the help names it: `string`, `strings`, `int32`. Absent for a switch. */
  type?: string;
}

export interface HelpCommand {
  path: string[];
  flags: HelpFlag[];
}

/** `alpha` is empty. */
const LEFT_OUT = ['help', 'alpha'];
const WORKFLOWS = ['init', 'join', 'reset', 'upgrade apply', 'upgrade node'];

/** Each of kubeadm's commands that runs, from its help. */
export async function helpTree(kubeadm: string, path: string[] = []): Promise<HelpCommand[]> {
  const { stdout } = await execa`${kubeadm} ${path} --help`;
  const listed = /^Available Commands:\n((?: .*\n)+)/m.exec(stdout)?.[1] ?? '';
  const children = [...listed.matchAll(/^ {2}(\S+)/gm)].map(([, name]) => name!);
  const lines = stdout.slice(stdout.search(/^Flags:/m)).matchAll(/^ {2}(?:(-\w), | {4})(--[\w-]+)(?: (\S+))?/gm);
  const flags = [...lines].map(([, short, long, type]) => ({ long: long!, short, type }));
  const tree = children.length === 0 || WORKFLOWS.includes(path.join(' ')) ? [{ path, flags }] : [];
  for (const child of children.filter((name) => !LEFT_OUT.includes(name))) {
    tree.push(...(await helpTree(kubeadm, [...path, child])));
  }
  return tree;
}
