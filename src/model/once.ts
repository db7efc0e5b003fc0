/** Computes a value on the first call, from that call's arguments, and returns it on every later call. */
export function once<Arguments extends unknown[], Value>(
  make: (...rest: Arguments) => Value,
): (...rest: Arguments) => Value {
  let made: { value: Value } | undefined;
  return (...rest) => (made ??= { value: make(...rest) }).value;
}
