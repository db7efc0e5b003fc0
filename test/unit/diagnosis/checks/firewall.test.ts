import { describe } from 'vitest';
import { passes, reports } from '../../support/check-table.ts';
import { processFiles } from '../../support/fake-runtime.ts';
import { WORKER } from '../../support/preflight-node.ts';

describe('firewalld', () => {
  const answering = (answers: Record<string, string>) => ({
    files: processFiles(80, 'firewalld'),
    programs: {
      'firewall-cmd': (argv: string[]) => {
        const stdout = answers[argv.filter((word) => word.startsWith('--')).join(' ')];
        return stdout === undefined ? { status: 252 } : { stdout };
      },
    },
  });
  const zone = (settings: string, more = {}) =>
    answering({
      '--get-active-zones': 'work\n  interfaces: eth0\n',
      '--zone=work --list-all': `work (active)\n  target: default\n  forward-ports: \n${settings}\n`,
      ...more,
    });
  const stock = zone('  services: ssh\n  ports: ');
  const WARNING = 'warning firewalld-active Firewalld';
  reports(
    'as installed',
    stock,
    WARNING,
    'blocks port 6443, 2379, 2380, 10250,',
    '"--zone=work","--add-port=6443/tcp"',
    '--add-source=10.244.0.0/16',
    '--reload',
    'NodePort',
  );
  reports('the same at join', { ...stock, subject: WORKER }, 'error firewalld-active Firewalld', 'port 10250,');
  reports('some open', zone('  ports: 6443/tcp 2379-2380/tcp 10250/udp'), WARNING, 'port 10250,');
  reports(
    'a rich rule',
    { ...zone('  rich rules: \n\trule family="ipv4" accept'), subject: WORKER },
    WARNING,
    'may block',
  );
  reports('no answer', { ...answering({}), subject: WORKER }, WARNING, 'may block');
  passes(
    'open by a service',
    zone('  services: ssh k8s\n  ports: 10250/tcp', {
      '--info-service=k8s': 'k8s\n  ports: 6443/tcp\n  includes: etcd\n',
      '--info-service=etcd': 'etcd\n  ports: 2379/tcp 2380/tcp\n',
    }),
  );
  passes(
    "the nodes' network is trusted",
    zone('', {
      '--get-active-zones': 'work\n  interfaces: eth0\ntrusted\n  sources: 192.0.2.0/24\n',
      '--zone=trusted --list-all': 'trusted (active)\n  target: ACCEPT\n',
    }),
  );
});

describe('ufw', () => {
  const ufw = (routed: string, ...rules: string[]) => ({
    files: { '/etc/ufw/ufw.conf': 'ENABLED=yes\n' },
    programs: {
      ufw: () => ({
        stdout: ['Status: active', `Default: deny (incoming), allow (outgoing), ${routed} (routed)`, ...rules].join(
          '\n',
        ),
      }),
    },
  });
  const stock = ufw('deny', '22/tcp    ALLOW IN    Anywhere', '22/tcp (OpenSSH (v6))   ALLOW IN    Anywhere (v6)');
  reports(
    'as installed',
    stock,
    'warning ufw-active Ufw',
    '"allow","6443,2379,2380,10250/tcp"',
    '"route","allow","from"',
  );
  reports('the same at join', { ...stock, subject: WORKER }, 'error ufw-active Ufw');
  reports(
    'routing alone',
    ufw('deny', '1000:11000/tcp   ALLOW IN   Anywhere'),
    'warning ufw-active Ufw',
    "pods' traffic",
  );
  passes('open', ufw('allow', '2379,2380,6443/tcp   ALLOW IN   Anywhere', '192.0.2.10 10250   ALLOW IN   Anywhere'));
  passes(
    'open to a network',
    ufw('deny', 'Anywhere   ALLOW IN   192.0.2.0/24', 'Anywhere   ALLOW FWD   10.244.0.0/16'),
  );
  passes('switched off', { ...stock, files: { '/etc/ufw/ufw.conf': 'ENABLED=no\n' } });
});
