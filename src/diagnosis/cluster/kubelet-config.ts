// Whether the running kubelet has the configuration that its file asks for.
import { basename } from 'node:path';
import type { Host } from '../../host/host.ts';
import { argumentsOf, startTimeOf } from '../../host/process-table.ts';
import { argumentValue, parseArguments } from '../../model/arguments.ts';
import { parseDuration, timestamp } from '../../model/duration.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { isObject, sameMeaning, type Json, type JsonObject } from '../../model/json.ts';
import { KUBELET_CONFIG } from '../../model/paths.ts';
import { advice, type Remedy } from '../../model/remedy.ts';
import { tryFromYaml } from '../../model/yaml.ts';

interface Mismatch {
  field: string;
  wanted: Json;
  running: Json | undefined;
}

/** The kubelet does not report these as they are given. */
const NOT_REPORTED = ['apiVersion', 'kind', 'staticPodURLHeader', 'logging', 'reservedMemory'];
/** The kernel gives the boot time in whole seconds. */
const CLOCK_TOLERANCE_MS = 2000;
const RESTART: Remedy = { kind: 'restart-service', service: 'kubelet' };

/** The kubelet replaces most empty values with its defaults, and leaves the others out of its report. */
function isEmpty(value: Json): boolean {
  return (
    !value ||
    parseDuration(typeof value === 'string' ? value : '') === 0 ||
    (Array.isArray(value) && value.length === 0)
  );
}

function mismatches(wanted: Json, running: Json | undefined, field: string): Mismatch[] {
  if (isObject(wanted)) {
    const own = isObject(running) ? running : {};
    return Object.entries(wanted).flatMap(([key, value]) =>
      mismatches(value ?? null, own[key], field ? `${field}.${key}` : key),
    );
  }
  if (NOT_REPORTED.includes(field.replace(/\..*/, '')) || (isEmpty(wanted) && (wanted !== false || running !== true)))
    return [];
  const normal = (value: unknown): unknown => (typeof value === 'string' ? (parseDuration(value) ?? value) : value);
  return sameMeaning(normal(wanted), normal(running)) ? [] : [{ field, wanted, running }];
}

/** `running` is the kubelet's own report, which only an admin can get. Without it, only times can be compared. */
export async function checkKubeletConfig({ files }: Host, pid: number, running?: JsonObject): Promise<Finding[]> {
  const argv = await argumentsOf(files, pid);
  const flags = parseArguments(argv.slice(1));
  const path = argumentValue(flags, 'config');
  if (path === undefined) {
    // A wrapper script's arguments say nothing about the kubelet's.
    if (basename(argv[0] ?? '') !== 'kubelet' || !(await files.exists(KUBELET_CONFIG))) return [];
    const cause = `The kubelet runs without --config, so it ignores ${KUBELET_CONFIG}.`;
    const remedies = [advice(`Add --config=${KUBELET_CONFIG} to its service.`), RESTART];
    return [
      errorFinding('kubelet-config-ignored', cause, {
        evidence: [{ source: `/proc/${pid}/cmdline`, lines: [argv.join(' ')] }],
        remedies,
      }),
    ];
  }
  const [info, text, startedMs] = await Promise.all([files.stat(path), files.read(path), startTimeOf(files, pid)]);
  const wanted = tryFromYaml(text);
  if (!info || !isObject(wanted)) {
    const cause = `${path} is ${info ? 'not valid YAML' : 'missing'}, so the kubelet will not start again.`;
    return [
      errorFinding('kubelet-config-stale', cause, {
        remedies: [advice('Correct the file, or restore it from a backup.')],
      }),
    ];
  }
  const isNewer = startedMs !== undefined && info.modifiedMs > startedMs + CLOCK_TOLERANCE_MS;
  if (!running) {
    const cause = `${path} was modified at ${timestamp(info.modifiedMs)}, after the kubelet started, so its changes may not be in effect.`;
    return isNewer ? [warningFinding('kubelet-config-stale', cause, { remedies: [RESTART] })] : [];
  }
  // In a file that it has read, a value differs only if a flag or a drop-in overrides it, as someone intended.
  const found = mismatches(wanted, running, '').filter((one) => isNewer || one.running === undefined);
  if (found.length === 0) return [];
  const lines = found.map(
    (one) => `${one.field}: ${JSON.stringify(one.wanted)}; running with ${JSON.stringify(one.running) ?? 'none'}`,
  );
  const [evidence, fields] = [[{ source: path, lines }], found.map(({ field }) => field).join(', ')];
  if (isNewer) {
    const cause = `The kubelet has not been restarted since ${path} was changed, and runs with another ${fields}.`;
    return [errorFinding('kubelet-config-stale', cause, { evidence, remedies: [RESTART] })];
  }
  const remedies = [advice('Correct the spelling, or remove a field that this version does not have.'), RESTART];
  return [
    warningFinding('kubelet-config-ignored', `The kubelet ignores ${fields} in ${path}.`, { evidence, remedies }),
  ];
}
