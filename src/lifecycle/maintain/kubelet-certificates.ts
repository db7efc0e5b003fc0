import type { CertificateSigningRequest } from 'kubernetes-types/certificates/v1';
import { listNames } from '../../model/names.ts';
import * as requests from '../../state/serving-requests.ts';
import type { Duty, MaintainContext } from './duty.ts';

/** Judging means reading every Node, so a request that has stayed pending is judged again only this often. */
const AGAIN_MS = 5 * 60_000;
/** A new Node's addresses and labels may come a little after its request. */
const NEW_MS = 2 * 60_000;

function wasDoubted({ host, record: { doubted } }: MaintainContext, { metadata }: CertificateSigningRequest): boolean {
  if (!doubted?.uids.includes(metadata?.uid ?? '')) return false;
  const isRecent = Math.abs(host.clock.now() - doubted.atMs) < AGAIN_MS;
  return isRecent && doubted.atMs - Date.parse(metadata?.creationTimestamp ?? '') > NEW_MS;
}

/** Reports the doubtful ones. */
async function findApprovable(context: MaintainContext): Promise<CertificateSigningRequest[]> {
  const { host, settings, record } = context;
  const api = await context.api();
  const pending = await requests.pendingRequests(api);
  if (pending.every((request) => wasDoubted(context, request))) return [];
  const verdicts = await requests.judgeRequests(host, api, settings, pending);
  const doubted = verdicts.filter(({ doubt }) => doubt);
  requests
    .doubtFindings(doubted.filter(({ request }) => !record.doubted?.uids.includes(request.metadata?.uid ?? '')))
    .forEach(context.report);
  record.doubted = { atMs: host.clock.now(), uids: doubted.map(({ request }) => request.metadata?.uid ?? '') };
  return verdicts.flatMap(({ request, doubt }) => (doubt ? [] : request));
}

export const kubeletCertificatesDuty: Duty = {
  subject: 'KubeletCertificateApproval',
  isWanted: ({ nodeboot }) => nodeboot?.approveKubeletCertificates === true,
  isDue: async (context) => (await findApprovable(context)).length > 0,
  async run(context) {
    const api = await context.api();
    const names: string[] = [];
    for (const request of await findApprovable(context))
      if (await requests.approveRequest(api, request)) names.push(requests.requesterOf(request));
    return names.length > 0 ? `Approved the serving certificate of ${listNames(names)}.` : undefined;
  },
};
