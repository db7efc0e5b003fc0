import { Flags } from '@oclif/core';
import { hasChanges, maintain } from '../src/lifecycle/maintain/maintain.ts';
import { DUTIES } from '../src/model/maintenance.ts';
import { redact } from '../src/model/secrets.ts';
import { timestamp } from '../src/model/duration.ts';
import { table } from '../src/model/table.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';

export default class Maintain extends BaseCommand {
  static override summary = "Do what is due on this control plane: backups, certificates and the encryption's stages.";
  static override description =
    'The init system runs it where the NodebootConfiguration asks for any of them. It postpones everything while another command is changing a control plane.';
  static override flags = {
    only: Flags.option({ options: DUTIES, helpValue: 'DUTY', summary: `Do only one of ${DUTIES.join(', ')}.` })(),
    scheduled: Flags.boolean({
      summary: 'As the schedule runs it: print only what was done, and wait longer after each failure of a duty.',
    }),
    'dry-run': Flags.boolean({ summary: 'Only list what is due.' }),
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { only, scheduled } = (await this.parse(Maintain)).flags;
    const results = await maintain(session, { only, scheduled });
    const duties = results.map(({ note, ...duty }) => ({ ...duty, note: note && redact(note) }));
    const done = duties.filter(({ status }) => status === 'done');
    const log = done.map(({ note }) => `${timestamp(session.host.clock.now())} ${note}`).join('\n');
    const rows = duties.map(({ name, status, note = '' }) => [name, status.replace('-', ' '), note]);
    const text = rows.length > 0 ? table(rows) : `This node's settings ask for no ${only ?? 'maintenance'}.`;
    if (session.host.isPreview) session.say(text);
    return { text: scheduled ? log : text, fields: { duties }, changed: hasChanges(results) };
  }
}
