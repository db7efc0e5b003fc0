import { dirname } from 'node:path';
import type { Files } from '../host/files.ts';
import { refused } from '../model/failure.ts';
import { dig, tryParseJson } from '../model/json.ts';
import { advice } from '../model/remedy.ts';

export interface JournalFormat<Data> {
  path: string;
  version: number;
  empty(): Data;
  /** Whether a document has the fields that the code relies on. It is then used as it is, unknown keys included. */
  isValid(document: unknown): document is Data;
}

/** State that cannot be read from the node itself, kept across runs. Opening one writes nothing. */
export class Journal<Data extends object> {
  /** A damaged file opens as an empty journal, and the first save keeps it as `PATH.damaged`. */
  readonly condition: 'absent' | 'whole' | 'damaged';
  readonly #files: Files;
  readonly #format: JournalFormat<Data>;
  readonly #data: Data;
  #damagedText: string | undefined;
  #lastSave: Promise<void> = Promise.resolve();
  #nextSave: Promise<void> | undefined;

  static async open<Data extends object>(files: Files, format: JournalFormat<Data>): Promise<Journal<Data>> {
    return new Journal(files, format, await files.read(format.path));
  }

  constructor(files: Files, format: JournalFormat<Data>, text?: string) {
    this.#files = files;
    this.#format = format;
    const document = tryParseJson(text ?? '');
    const version = dig(document, 'formatVersion');
    if (typeof version === 'number' && version > format.version) {
      const cause = `${format.path} has format ${version}, but this version of nodeboot supports only formats up to ${format.version}.`;
      throw refused('journal-too-new', cause, {
        remedies: [advice('Use the version of nodeboot that wrote it, or a newer one.')],
      });
    }
    const isValid = version === format.version && format.isValid(document);
    this.#data = isValid ? document : format.empty();
    this.#damagedText = isValid ? undefined : text;
    this.condition = isValid ? 'whole' : text === undefined ? 'absent' : 'damaged';
  }

  get data(): Readonly<Data> {
    return this.#data;
  }

  /** Changes it in memory only. The next `record` saves this too. */
  note(change: (data: Data) => void): void {
    change(this.#data);
  }

  /** Returns once the change is durable. Changes that come while one is being saved share the next save. */
  record(change: (data: Data) => void = () => {}): Promise<void> {
    change(this.#data);
    const save = (): Promise<void> => {
      this.#nextSave = undefined;
      return this.#save();
    };
    return (this.#lastSave = this.#nextSave ??= this.#lastSave.then(save, save));
  }

  async delete(): Promise<boolean> {
    await this.#lastSave.catch(() => {});
    return this.#files.remove(this.#format.path);
  }

  async #save(): Promise<void> {
    const { path, version } = this.#format;
    const text = `${JSON.stringify({ formatVersion: version, ...this.#data }, null, 2)}\n`;
    await this.#files.makeDirectory(dirname(path), 0o700);
    if (this.#damagedText !== undefined) await this.#files.write(`${path}.damaged`, this.#damagedText, 0o600);
    this.#damagedText = undefined;
    await this.#files.ensure(path, text, 0o600);
  }
}
