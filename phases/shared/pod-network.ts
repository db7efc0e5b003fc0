import type { AddOn } from '../../src/model/add-on.ts';
import { podNetworkOf } from '../../src/model/config.ts';
import { warningFinding } from '../../src/model/finding.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { command } from '../../src/model/remedy.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { applyManifests } from '../../src/node/pod-network/add-on.ts';
import { cniConfigsOf, retireBridge, writeBridge } from '../../src/node/pod-network/bridge.ts';
import { waitForDns } from '../../src/node/pod-network/dns.ts';
import { waitForAddOn, waitForBridge } from '../../src/node/pod-network/ready.ts';
import { extend, type Group, type Step } from '../../src/pipeline/phase.ts';

interface PodNetworkInput {
  addOn?: AddOn;
  /** Whether the manifests win over edits of the add-on's objects. Without it, `overwrite` decides. */
  discardEdits?: boolean;
}

const NONE = 'no pod network is configured';

export const bridgeStep: Step<NodeContext> = {
  name: 'bridge',
  summary: "Write the bridge network's CNI configuration",
  repair: true,
  async run(context) {
    if (podNetworkOf(context.settings) !== 'bridge') return skipped('the pod network is not the bridge');
    const { bridge, other } = await cniConfigsOf(context);
    return other ? skipped(`${other} is in use`) : changedIf(await writeBridge(context, bridge));
  },
};

const addOnStep: Step<NodeContext<PodNetworkInput>> = {
  name: 'add-on',
  summary: "Apply the CNI add-on's manifests",
  async run(context) {
    const { addOn, discardEdits = context.overwrite } = context.input;
    return addOn
      ? changedIf(await applyManifests(context, addOn, { force: discardEdits }))
      : skipped('there are no manifests');
  },
};

const readyStep: Step<NodeContext<PodNetworkInput>> = {
  name: 'ready',
  summary: 'Wait until the Node is Ready, and move it off the bridge if an add-on has taken over',
  showsAsDone: true,
  after: ['pod-network/bridge', 'pod-network/add-on'],
  async run(context) {
    const isBridge = podNetworkOf(context.settings) === 'bridge';
    const { bridge, hasBridge } = await cniConfigsOf(context);
    if (!podNetworkOf(context.settings) && !hasBridge) return skipped(NONE);
    await context.host.settle(() => (isBridge ? waitForBridge(context) : waitForAddOn(context, context.input.addOn)));
    if (isBridge || !hasBridge) return unchanged();
    await retireBridge(context, bridge);
    return changedIf(true, "the bridge's configuration is removed");
  },
};

const dnsStep: Step<NodeContext> = {
  name: 'dns',
  summary: 'Wait until cluster DNS answers',
  showsAsDone: true,
  after: ['pod-network/ready'],
  async run(context) {
    if (!podNetworkOf(context.settings)) return skipped(NONE);
    let whyNot: string | undefined;
    await context.host.settle(async () => void (whyNot = await waitForDns(context)));
    return whyNot ? skipped(`DNS was not checked: ${whyNot}`) : unchanged();
  },
};

/** `installsDns` are the workflow's phases that install CoreDNS. */
export function podNetworkPhase(installsDns: string[]): Group<NodeContext<PodNetworkInput>> {
  return {
    name: 'pod-network',
    summary: 'With --pod-network, install the pod network and wait until it works',
    flags: ['bundle'],
    phases: [bridgeStep, addOnStep, readyStep, extend(dnsStep, { after: installsDns })],
  };
}

/** For a joining node. Only an add-on that nodeboot was given is known to be meant for every node. */
export const waitPodNetworkStep: Step<NodeContext> = {
  name: 'wait-pod-network',
  summary: "Wait until the cluster's add-on has given this node its pod network",
  showsAsDone: true,
  async run(context) {
    if (!podNetworkOf(context.settings)) return skipped(NONE);
    await context.host.settle(() => waitForAddOn(context));
    if (podNetworkOf(context.settings) === 'bridge') {
      const cause =
        "The first node's older pods, CoreDNS among them, may still be on the bridge network, where this node's may not reach them.";
      const remedies = [command('On the control-plane node:', 'nodeboot', 'reconfigure', '--pod-network', 'none')];
      context.report(warningFinding('pod-network-changed', cause, { remedies }));
    }
    return unchanged();
  },
};
