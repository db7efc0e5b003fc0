const MOST_NAMES = 10;

/** For a message, which should not grow with the cluster. */
export function listNames(names: string[]): string {
  return (
    names.slice(0, MOST_NAMES).join(', ') + (names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : '')
  );
}
