import type { Ora } from 'ora';

/** Standard error: permanent lines, and below them a status of one line or more. */
export interface Screen {
  line(text: string): void;
  /** Undefined when nothing is in progress. */
  status(text: string | undefined): void;
}

/** In a log, a status is printed only once it has lasted this long. */
const PLAIN_STATUS_MS = 2000;

function plainScreen(stream: NodeJS.WriteStream): Screen {
  let latest: string | undefined;
  let printed: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  const line = (text: string): void => void stream.write(`${text}\n`);
  const print = (): void => {
    const old = printed?.split('\n') ?? [];
    for (const text of latest?.split('\n') ?? []) if (!old.includes(text)) line(`… ${text}`);
    printed = latest;
    timer = undefined;
  };
  return {
    line,
    status(text) {
      latest = text;
      timer ??= setTimeout(print, PLAIN_STATUS_MS).unref();
    },
  };
}

function spinnerScreen(stream: NodeJS.WriteStream, spinner: Ora): Screen {
  return {
    line(text) {
      spinner.clear();
      stream.write(`${text}\n`);
    },
    status(text) {
      if (text === undefined) return void spinner.stop();
      spinner.text = text.replaceAll('\n', '\n  ');
      if (!spinner.isSpinning) spinner.start();
    },
  };
}

export async function openScreen(
  stream: NodeJS.WriteStream,
  environment: Record<string, string | undefined>,
): Promise<Screen> {
  // ora divides by the width, which a terminal without a size gives as 0.
  if (!stream.isTTY || !stream.columns || environment.TERM === 'dumb') return plainScreen(stream);
  const { default: ora } = await import('ora');
  const color = environment.NO_COLOR ? false : 'cyan';
  // Standard input is left alone, so that no kill can leave the terminal raw.
  return spinnerScreen(stream, ora({ stream, color, discardStdin: false, hideCursor: false, isEnabled: true }));
}
