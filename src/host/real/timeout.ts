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
  const timer = setInterval(step, Math.ceil(ms / STEPS));
  function step(): void {
    if (--left > 0) return;
    clearInterval(timer);
    onTimeout();
  }
  return {
    restart() {
      left = STEPS;
      timer.refresh();
    },
    cancel: () => clearInterval(timer),
  };
}
