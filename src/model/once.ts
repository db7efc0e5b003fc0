/** Makes a value at the first call, from that call's arguments, and gives the same one ever after. */
export function once<Arguments extends unknown[], Value>(
  make: (...rest: Arguments) => Value,
): (...rest: Arguments) => Value {
  let made: { value: Value } | undefined;
  return (...rest) => (made ??= { value: make(...rest) }).value;
}
