const MOST_TEXTS = 100;
const LONGEST_TEXT = 64 << 10;

/** Computes a value once for each text. A run reads the same few manifests and certificates again and again. */
export function remember<Value>(make: (text: string) => Value): (text: string) => Value {
  const known = new Map<string, { value: Value }>();
  return (text) => {
    const entry = known.get(text) ?? { value: make(text) };
    if (text.length <= LONGEST_TEXT && known.size < MOST_TEXTS) known.set(text, entry);
    return entry.value;
  };
}
