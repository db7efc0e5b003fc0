const STEPS = 10;

export interface Timeout {
  restart(): void;
  cancel(): void;
}

/**
 * A timeout for a peer's response. It counts in steps, so that time in which this process could not run is not held
 * against the peer. After such a stall, a single timer would fire before the waiting response is read.
 */
export function startTimeout(ms: number, onTimeout: () => void): Timeout {
  let left = STEPS;
  let isCancelled = false;
  // Timers run before waiting input is read, and immediates after it.
  const timer = setInterval(() => --left <= 0 && setImmediate(expire), Math.ceil(ms / STEPS));
  function cancel(): void {
    isCancelled = true;
    clearInterval(timer);
  }
  function expire(): void {
    if (isCancelled || left > 0) return;
    cancel();
    onTimeout();
  }
  return {
    restart() {
      left = STEPS;
      timer.refresh();
    },
    cancel,
  };
}
