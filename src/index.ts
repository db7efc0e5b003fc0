export type { Host } from './host/host.ts';
export type {
  ArgumentSource,
  Definition,
  InitAdapter,
  InitSystem,
  Installation,
  LogMark,
  Objection,
  Observation,
  OwnDefinition,
  Scheduler,
  ServiceFile,
  SettingsFile,
  Supervisor,
  Toolkit,
  Vocabulary,
} from './init-systems/contract.ts';
export type { Evidence, Finding } from './model/finding.ts';
export type { CgroupDriver, Remedy, WordedRemedy } from './model/remedy.ts';
export type { HostSetting, Job, ServiceSpec, ServiceState } from './model/service.ts';
export type { InstalledFiles } from './pipeline/installed-files.ts';
