import {
  type Destination,
  fitName,
  type WorkloadKind,
  type WorkloadPlacementSpec,
  type WorkloadSelector,
} from '@spirula/api';
import { parseDuration, parseLabels } from '../arguments.ts';
import { UsageError } from '../errors.ts';
import { presets } from './presets.ts';

export interface WishOptions {
  namespace?: string;
  to?: string;
  selector?: string;
  name?: string;
  deadline?: string;
  undo?: boolean;
}

/** The WorkloadPlacement that a command line stands for. */
export interface Wish {
  namespace: string;
  name: string;
  spec: WorkloadPlacementSpec;
}

const kinds: [RegExp, WorkloadKind][] = [
  [/^(deploy|deployments?)(\.apps)?$/i, 'Deployment'],
  [/^(sts|statefulsets?)(\.apps)?$/i, 'StatefulSet'],
  [/^(ds|daemonsets?)(\.apps)?$/i, 'DaemonSet'],
];

function parseWorkload(text: string): WorkloadSelector {
  const [, type = '', name] = /^([^/]+)\/([a-z0-9][-a-z0-9.]{0,252})$/.exec(text) ?? [];
  const kind = kinds.find(([pattern]) => pattern.test(type))?.[1];
  if (kind && name !== undefined) return { kind, names: [name] };
  const forms = 'deployment/NAME, statefulset/NAME or daemonset/NAME';
  throw new UsageError(
    `"${text}" is no workload. Write ${forms}, or one preset alone: ${[...presets.keys()].join(', ')}.`,
  );
}

function parseDestination(text: string | undefined): Destination {
  if (text === 'worker') return { role: text };
  if (text === 'control-plane' || text === 'master') return { role: 'control-plane' };
  if (text?.includes('=')) return { labels: parseLabels('--to', text) };
  throw new UsageError('Say where with --to control-plane, --to worker or --to KEY=VALUE.');
}

/**
 * Builds the WorkloadPlacement for a command line. `home` returns the kubeconfig context's namespace, and is called
 * only after the arguments have been validated.
 */
export function wishOf(what: string[], options: WishOptions, env: NodeJS.ProcessEnv, home: () => string): Wish {
  const deadlineSeconds =
    options.deadline === undefined ? undefined : parseDuration('--deadline', options.deadline) / 1000;
  if (deadlineSeconds === 0 || (deadlineSeconds ?? 0) > 86_400)
    throw new UsageError('--deadline must be from 1s to 1d.');
  if (options.name !== undefined && fitName(options.name, 253) !== options.name)
    throw new UsageError(`--name ${options.name} is not a name. Use lower-case letters, digits and dashes.`);

  const [first = ''] = what;
  const preset = what.length === 1 ? presets.get(first) : undefined;
  if (preset) {
    if (options.to !== undefined || options.selector !== undefined)
      throw new UsageError(`The preset ${first} says what goes where. Leave out --to and --selector.`);
    const namespace = options.namespace ?? preset(env, '').namespace ?? home();
    return { namespace, name: options.name ?? first, spec: { rules: preset(env, namespace).rules, deadlineSeconds } };
  }

  const byLabel = options.selector === undefined ? [] : [{ labels: parseLabels('--selector', options.selector) }];
  const workloads = [...what.map(parseWorkload), ...byLabel];
  if (workloads.length === 0 && !(options.undo && options.name !== undefined))
    throw new UsageError('Name a preset (cnv, rook) or workloads (deployment/NAME), or give --selector.');
  const words = workloads.map(({ kind, names, labels }: WorkloadSelector) =>
    labels ? Object.entries(labels).flat().join('-') : `${kind?.toLowerCase()}-${names?.join()}`,
  );
  const rules = options.undo ? [] : [{ workloads, to: parseDestination(options.to) }];
  const name = options.name ?? fitName(words.toSorted().join('-'), 63);
  return { namespace: options.namespace ?? home(), name, spec: { rules, deadlineSeconds } };
}
