import { addressBytes } from '../src/model/addresses.ts';
import { RESTART_LOCK_FILE } from '../src/model/paths.ts';
import type { ServiceSpec } from '../src/model/service.ts';
import { quote } from '../src/model/shell.ts';
import { RUN_DIR, SERVICES_DIR, SIGNATURE } from './services/paths.ts';
import { renderShell } from './shell/render.ts';

/** Its own name, configuration and pid files leave the host's keepalived alone. */
export const KEEPALIVED = 'nodeboot-keepalived';
export const KEEPALIVED_CONFIG = `${SERVICES_DIR}/keepalived.conf`;
export const KEEPALIVED_CHECK = `${SERVICES_DIR}/keepalived-check.sh`;

const ADVERT_SECONDS = 0.5;
/** How long a node listens for a holder before it takes the address. */
export const TAKEOVER_MS = 4 * ADVERT_SECONDS * 1000;

/**
 * All healthy nodes have the same priority, so none takes the address from another. An unhealthy one has a lower
 * priority rather than none: if no node is healthy, clients then see the real error, and not a missing host.
 */
export function keepalivedConfig({ address, device }: { address: string; device: string }): string {
  return `${SIGNATURE}
global_defs {
  enable_script_security
  script_user root
  dynamic_interfaces
  max_auto_priority -1
}

vrrp_script apiserver {
  script "${KEEPALIVED_CHECK}"
  interval 1
  timeout 4
  fall 2
  rise 1
  weight 50
  init_fail
}

vrrp_instance kubernetes {
  version 3
  state BACKUP
  interface ${device}
  virtual_router_id ${addressBytes(address).at(-1) || 255}
  priority 100
  advert_int ${ADVERT_SECONDS}
  garp_master_delay 1
  garp_master_refresh 5
  virtual_ipaddress {
    ${address}/32
  }
  track_script {
    apiserver
  }
}
`;
}

/** The address in a configuration, which its operator may have edited. */
export function addressInKeepalivedConfig(text: string): string | undefined {
  return /^\s*virtual_ipaddress\s*\{\s*([\d.]+)/m.exec(text)?.[1];
}

export function keepalivedCheck({ server, certificatesDir }: { server: string; certificatesDir: string }): string {
  return renderShell('keepalived-check.sh', {
    URL: quote(`${server}/readyz`),
    CERTIFICATES: quote(certificatesDir),
    RESTART_LOCK: RESTART_LOCK_FILE,
  });
}

export function keepalivedService(program: string): ServiceSpec {
  return {
    name: KEEPALIVED,
    description: 'Virtual address of the Kubernetes API',
    program,
    arguments: [
      '--dont-fork',
      '--log-console',
      '--no-syslog',
      '--vrrp',
      `--use-file=${KEEPALIVED_CONFIG}`,
      `--pid=${RUN_DIR}/keepalived.pid`,
      `--vrrp_pid=${RUN_DIR}/keepalived-vrrp.pid`,
    ],
    environmentFiles: [],
    argumentVariables: [],
    requiredFiles: [KEEPALIVED_CONFIG],
    environment: {},
    directories: [RUN_DIR],
    after: [],
  };
}
