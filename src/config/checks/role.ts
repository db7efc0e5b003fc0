// A join that was meant for a control plane must not end as a worker: its operator would count on a spare.
import { isIgnored } from '../../model/ignored-checks.ts';
import type { Document } from '../document.ts';
import { find, textOf, type Tree } from '../reader/tree.ts';

const CHECK = 'NodeRole';

export function isEmpty(tree: Tree | undefined): boolean {
  return tree?.type === 'scalar' && !textOf(tree);
}

/** This runs before `conform`, which drops empty fields. */
export function refuseWorker({ tree, report }: Document, where: string, text: string, fix: string): void {
  const listed = find(tree, 'nodeRegistration.ignorePreflightErrors');
  const names = (listed?.type === 'list' ? listed.items : [listed]).flatMap((item) => textOf(item)?.split(',') ?? []);
  if (isIgnored({ ignorePreflightErrors: names }, CHECK)) report.warn('config-no-effect', where, text, fix);
  else
    report.error(
      'config-no-effect',
      where,
      text,
      `${fix} For a worker, remove it or add --ignore-preflight-errors=${CHECK}.`,
    );
}

export function checkEmptyControlPlane(join: Document): void {
  const written = find(join.tree, 'controlPlane');
  if (!written || !isEmpty(written)) return;
  const text = 'controlPlane is empty, which makes this node a worker.';
  refuseWorker(join, written.where, text, 'For a control plane, write controlPlane: {}.');
}
