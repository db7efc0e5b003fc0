// The labels and taints with which the kubelet registers its Node. It sets neither on a Node that exists.
import type { Taint } from 'kubernetes-types/core/v1';
import { taintText } from '../../../templates/kubelet-flags.ts';
import { flagValues, kubeletSetting, type FlagSources, type KubeletSources } from './kubelet-settings.ts';

/** Those of the settings count even where the kubelet's service ignores them, since nodeboot sets them itself. */
export async function wantedLabels(context: FlagSources): Promise<Record<string, string>> {
  const given = [
    ...(await flagValues(context, 'node-labels')),
    ...context.node.kubeletExtraArgs.filter(({ name }) => name === 'node-labels'),
  ];
  const pairs = given.flatMap(({ value }) => value.split(',')).map((label) => label.trim().split('='));
  return Object.fromEntries(pairs.flatMap(([key, value = '']) => (key ? [[key, value]] : [])));
}

/** From the kubelet's own flag or field, and not from `nodeRegistration.taints`. */
export async function registeredTaints(context: KubeletSources): Promise<string[]> {
  const { value } = await kubeletSetting(context, 'registerWithTaints', 'register-with-taints');
  if (Array.isArray(value)) return (value as Taint[]).map(taintText);
  return typeof value === 'string'
    ? value
        .split(',')
        .filter(Boolean)
        .map((taint) => taint.replace('=:', ':'))
    : [];
}
