import { styleText } from 'node:util';

type Colour = 'red' | 'green' | 'yellow' | 'cyan' | 'dim' | 'bold';
export type Paint = (colour: Colour, text: string) => string;

export function painterFor(stream: { isTTY?: boolean }, environment: Record<string, string | undefined>): Paint {
  const coloured = stream.isTTY && !environment.NO_COLOR && environment.TERM !== 'dumb';
  return (colour, text) => (coloured ? styleText(colour, text, { validateStream: false }) : text);
}
