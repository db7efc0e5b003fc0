import { changedIf, skipped } from '../../src/model/outcome.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { runKeepalived } from '../../src/node/virtual-address.ts';
import type { Step } from '../../src/pipeline/phase.ts';

export const virtualAddressStep: Step<ControlPlaneContext> = {
  name: 'virtual-address',
  summary: 'With a virtualAddress, start keepalived, and check that one control plane holds the address',
  repair: true,
  async run(context) {
    const address = context.settings.nodeboot?.virtualAddress;
    return address ? changedIf(await runKeepalived(context, address)) : skipped('there is no virtualAddress');
  },
};
