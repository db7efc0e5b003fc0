import { Failure } from '../model/failure.ts';
import { isError, type Finding, type Severity } from '../model/finding.ts';
import type { FindingId } from '../model/findings/catalog.ts';
import { advice } from '../model/remedy.ts';
import { maskSecrets, redact } from '../model/secrets.ts';

const SECRET_FIELD =
  /(token|certificateKey|secret|password|credentials?)(\.value)?$|extraEnvs.*\.value$|^staticPodURLHeader/i;
const MAX_QUOTED = 80;
/** Of errors, and of warnings. A file with more is most likely the wrong file. */
const MAX_FINDINGS = 100;

/** Stricter than `redact`: here a secret may be mistyped, or sit in the wrong field. */
function mask(text: string): string {
  return redact(text)
    .replaceAll(/\b([a-z0-9]{6})\.(?=[a-z]*\d)[a-z0-9]{14,20}\b/gi, '$1.***')
    .replaceAll(/(?<!sha256:)\b[0-9a-f]{48,}/gi, '***')
    .replaceAll(/\p{Cc}/gu, '\uFFFD');
}

/** A value as it may be kept or shown. */
export function withoutSecret(field: string, value: string): string {
  return SECRET_FIELD.test(field) ? '***' : mask(maskSecrets(value, field));
}

/** A value for a message: quoted, short, and with invisible characters spelled out. */
export function quote(value: string): string {
  const shown = mask(JSON.stringify(value.slice(0, 10 * MAX_QUOTED)).slice(1, -1)).replaceAll(
    /(?! )[\p{Z}\p{Cf}]/gu,
    (character) => `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`,
  );
  return `"${shown.length > MAX_QUOTED ? `${shown.slice(0, MAX_QUOTED)}...` : shown}"`;
}

/** A key's field for a message. The key may be any text. */
export function fieldName(parent: string, key: string): string {
  return [parent, /^[\w./-]{1,80}$/.test(key) ? key : quote(key)].filter(Boolean).join('.');
}

/** Collects problems, so that all are reported at once. */
export class Report {
  readonly #findings = new Map<string, { line: number; finding: Finding }>();
  #errors = 0;
  #warnings = 0;

  get takesWarnings(): boolean {
    return this.#warnings < MAX_FINDINGS;
  }

  error(id: FindingId, where: string, text: string, fix?: string): void {
    if (this.#errors++ < MAX_FINDINGS) return this.#add('error', id, where, text, fix);
    this.#add('error', id, where, `there are more than ${MAX_FINDINGS} errors, and the rest are not listed.`);
    this.conclude();
  }

  warn(id: FindingId, where: string, text: string, fix?: string): void {
    if (!this.takesWarnings) return;
    const last = ++this.#warnings === MAX_FINDINGS;
    this.#add('warning', id, where, last ? `${text} Further warnings are not listed.` : text, fix);
  }

  /** In the order of the file, after those about flags. */
  get findings(): Finding[] {
    return [...this.#findings.values()].toSorted((a, b) => a.line - b.line).map(({ finding }) => finding);
  }

  /** The warnings. Throws them, with the errors, if there is an error. */
  conclude(): Finding[] {
    const { findings } = this;
    if (findings.some(isError)) throw new Failure('invalid', findings);
    return findings;
  }

  #add(severity: Severity, id: FindingId, where: string, text: string, fix?: string): void {
    const cause = `${where}: ${mask(text)}`;
    const line = Number(/, line (\d+)$/.exec(where)?.[1] ?? 0);
    const remedies = fix ? [advice(mask(fix))] : [];
    this.#findings.set(cause, { line, finding: { id, severity, cause, evidence: [], remedies } });
  }
}
