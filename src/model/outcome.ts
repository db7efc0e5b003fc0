/** The result of a phase. */
export type Outcome = { status: 'changed' | 'unchanged' | 'skipped'; note?: string };

export function changedIf(changed: boolean | boolean[], note?: string): Outcome {
  return { status: [changed].flat().includes(true) ? 'changed' : 'unchanged', note };
}

export function unchanged(note?: string): Outcome {
  return { status: 'unchanged', note };
}

export function skipped(reason: string): Outcome {
  return { status: 'skipped', note: reason };
}
