import { expect, test } from 'vitest';
import { closingRule } from '../../../src/host/input-chain.ts';

const reject = '-A INPUT -j REJECT --reject-with icmp-host-prohibited';
const stock = [
  '-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT',
  '-A INPUT -p icmp -j ACCEPT',
  '-A INPUT -i lo -j ACCEPT',
  '-A INPUT -p tcp -m state --state NEW -m tcp --dport 22 -j ACCEPT',
];
const kubernetes = [
  '-A INPUT -m conntrack --ctstate NEW -m comment --comment "kubernetes load balancer firewall" -j KUBE-PROXY-FIREWALL',
  '-A INPUT -j KUBE-FIREWALL',
  '-A KUBE-FIREWALL ! -s 127.0.0.0/8 -d 127.0.0.0/8 -m conntrack ! --ctstate RELATED,ESTABLISHED,DNAT -j DROP',
];

test.each([
  ['no rules', [], undefined],
  ["only Kubernetes' rules", kubernetes, undefined],
  ['a last rule that rejects all', [...kubernetes, ...stock, reject], reject],
  ['a policy that drops', [':INPUT DROP [0:0]', ...stock], ':INPUT DROP [0:0]'],
  ['the port allowed too late', [reject, '-A INPUT -p tcp -m tcp --dport 10250 -j ACCEPT'], reject],
  [
    'the port allowed in a range',
    ['-A INPUT -p tcp -m multiport --dports 80,10250:10259 -j ACCEPT', reject],
    undefined,
  ],
  ['the port allowed for UDP', ['-A INPUT -p udp -m udp --dport 10250 -j ACCEPT', reject], reject],
  ['a network allowed', ['-A INPUT -s 10.0.0.0/8 -j ACCEPT', reject], undefined],
  ['an interface allowed', ['-A INPUT -i eth1 -j ACCEPT', reject], undefined],
  [
    'the port allowed in another chain',
    ['-A INPUT -j OWN', reject, '-A OWN -p tcp --dport 10250 -j ACCEPT'],
    undefined,
  ],
  ['one network dropped', ['-A INPUT -s 192.0.2.0/24 -j DROP'], undefined],
  [
    'a chain that one network leaves',
    ['-A INPUT -j OWN', '-A OWN -s 10.0.0.0/8 -j RETURN', '-A OWN -j DROP'],
    undefined,
  ],
  ['a chain for one interface', ['-A INPUT -i wan0 -j OWN', '-A OWN -j DROP'], undefined],
  ['a comment that reads like a target', ['-A INPUT -m comment --comment "was -j DROP" -j ACCEPT', reject], undefined],
])('%s', (_name, rules, expected) => {
  expect(closingRule(rules.join('\n'), 10250)).toBe(expected);
});
