import type { Host } from '../../host/host.ts';
import { failed, type Failure } from '../../model/failure.ts';
import { advice } from '../../model/remedy.ts';
import type { ServiceState } from '../../model/service.ts';
import { hostProcessesNamed } from './processes.ts';

/** A program that the init has no definition of may still be running: an entrypoint often starts the runtime. */
export async function unmanagedState(host: Host, name: string): Promise<ServiceState> {
  const [pid] = await hostProcessesNamed(host, name);
  return pid === undefined ? { status: 'absent', enabled: false } : { status: 'running', enabled: true, pid };
}

export function unmanaged(name: string, action: string): Failure {
  return failed('service-unmanaged', `nodeboot cannot ${action} ${name}: this host's init has no such service.`, {
    remedies: [advice(`Please ${action} ${name} manually, then run the command again.`)],
  });
}
