import type { Context } from '../../host/context.ts';
import { checkOutputFile } from '../../host/output-file.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import { readKubeconfig } from '../../kube/access.ts';
import { invalid, messageOf } from '../../model/failure.ts';
import { isError, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { table } from '../../model/table.ts';
import { readInstalledNode, type InstalledNode } from '../../state/installed-node.ts';
import { openJournal } from '../../state/journal.ts';
import type { Session } from '../../state/session.ts';
import { doctorContext } from './context.ts';
import { examineNode, type Examination } from './examine.ts';
import { examineRun } from './run.ts';

interface DoctorOptions {
  bundle?: string;
  /** Allows the bundle to overwrite a file that is not a bundle. */
  force?: boolean;
  kubeconfig?: string;
  /** nodeboot's own. */
  version: string;
}

interface ExaminationResult {
  name: string;
  status: 'ok' | 'warning' | 'error' | 'skipped';
  /** The ids of its findings, or why it was skipped. */
  note?: string;
}

/** Reports each finding through the session, and returns the status of each area. */
export async function runDoctor(session: Session, options: DoctorOptions): Promise<ExaminationResult[]> {
  const { host } = session;
  await checkOptions(session, options);
  const journal = await openJournal(host.files).catch(() => undefined);
  const init = await session.initSystem(journal?.data.initSystem);
  const node = await readInstalledNode(host);
  const examinations = node
    ? await examineNode(await doctorContext(session, init, node), options)
    : [await withoutNode(session)];
  const findings = findingsOf(examinations);
  for (const finding of findings) session.report(finding);

  const results = examinations.map(resultOf);
  if (options.bundle) {
    const { writeBundle } = await import('./bundle.ts');
    const worded = findings.map((one) => ({ ...one, remedies: one.remedies.map((remedy) => init.word(remedy)) }));
    const report = { nodeboot: options.version, examinations: results, findings: worded };
    await writeBundle({ host, init, node, report }, options.bundle);
  }
  return results;
}

/** The errors of this node itself, for `status`. */
export async function nodeErrors(
  context: Context,
  init: InitSystem,
  node: InstalledNode | undefined,
): Promise<Finding[]> {
  const examinations = node
    ? await examineNode(await doctorContext(context, init, node), { forStatus: true })
    : [await withoutNode(context)];
  return findingsOf(examinations).filter((finding) => isError(finding) || finding.id === 'doctor-incomplete');
}

/** Two areas can find the same, such as a kube-proxy that exits. */
function findingsOf(examinations: Examination[]): Finding[] {
  const all = examinations.flatMap(({ findings }) => findings);
  return [...new Map(all.map((finding) => [`${finding.severity} ${finding.cause}`, finding])).values()];
}

export function describeExaminations(results: ExaminationResult[]): string {
  return table(results.map(({ name, status, note = '' }) => [name, status, note]));
}

async function checkOptions({ host: { files } }: Session, { bundle, force, kubeconfig }: DoctorOptions): Promise<void> {
  if (bundle === '' || kubeconfig === '') throw invalid('usage', '--bundle and --kubeconfig need a file name.');
  if (kubeconfig) {
    await readKubeconfig(files, kubeconfig).catch((error: unknown) => {
      throw invalid('kubeconfig-unusable', messageOf(error));
    });
  }
  if (bundle) await checkOutputFile(files, bundle, (await import('./bundle.ts')).BUNDLE, force);
}

async function withoutNode(context: Context): Promise<Examination> {
  const findings = await examineRun(context);
  if (findings.length > 0) return { name: 'run', findings };
  const cause = 'This host is not a Kubernetes node: it has no static pods and no kubelet credentials.';
  const remedies = [advice('Run nodeboot init phase preflight to check whether it can become one.')];
  return { name: 'node', findings: [warningFinding('not-a-node', cause, { remedies })] };
}

function resultOf({ name, findings, skipped }: Examination): ExaminationResult {
  if (skipped) return { name, status: 'skipped', note: skipped };
  const problems = findings.filter(({ severity }) => severity !== 'info');
  if (problems.length === 0) return { name, status: 'ok' };
  const note = [...new Set(problems.map(({ id }) => id))].join(', ');
  return { name, status: problems.some(isError) ? 'error' : 'warning', note };
}
