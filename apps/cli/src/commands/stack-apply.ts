import { hostOf } from '@spirula/disks';
import { isForbidden, Kube, Node } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { foundationKinds, nameOf } from '@spirula/stack';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { findingLines, remark, say, show } from '../output.ts';
import type { GlobalOptions } from '../session.ts';
import { loadStack } from '../stack/load.ts';
import { type Change, Server } from '../stack/server.ts';
import { yamlLines } from '../yaml-text.ts';

interface Options extends GlobalOptions {
  forceConflicts?: boolean;
  dryRun?: boolean;
  exitCode?: boolean;
}

async function planFrom(
  file: string,
  options: Options,
): Promise<{ server: Server; changes: Change[]; left: string[] }> {
  const kube = Kube.fromEnvironment(options);
  const { objects, warnings } = await loadStack(file, () =>
    kube.list(Node, '').then(
      (nodes) => nodes.map(hostOf),
      (error: unknown) => (isForbidden(error) ? undefined : Promise.reject(error)),
    ),
  );
  if (warnings.length > 0) remark(findingLines('warning', warnings));
  const server = new Server(kube, options.forceConflicts ?? false);
  const changes = await server.plan(objects).catch((error: unknown) => {
    throw new Error(`Nothing was changed. ${messageOf(error)}`);
  });
  return { server, changes, left: await server.leftBehind(objects) };
}

const pending = (changes: Change[]): Change[] => changes.filter(({ action }) => action !== 'none');

function summary(changes: Change[], left: string[], done: boolean): string[] {
  const count = (wanted: Change['action']): number => changes.filter(({ action }) => action === wanted).length;
  return [
    ...left.map((name) => `${name} is no longer in the stack, and stays. Only you can delete it.`),
    `${count('create')} ${done ? 'created' : 'to create'}, ${count('update')} ${done ? 'updated' : 'to update'}, ${count('none')} unchanged.`,
  ];
}

const viewOf = ({ object: { kind, metadata }, action }: Change): object => ({
  kind,
  namespace: metadata.namespace,
  name: metadata.name,
  action,
});

const yamlOf = (value: object): string => `${yamlLines(value).join('\n')}\n`;

function patchOf({ object, before, after }: Change): string {
  const name = nameOf(object);
  // A CRD gets no diff, because it has thousands of lines and comes from a file that Git can compare.
  if (object.kind === 'CustomResourceDefinition') return `${name} ${before ? 'changes' : 'is new'}.`;
  const [from, to] = [before ? yamlOf(before) : '', yamlOf(after)];
  return createTwoFilesPatch(before ? name : '/dev/null', name, from, to, undefined, undefined, {
    headerOptions: FILE_HEADERS_ONLY,
  }).trimEnd();
}

export async function diffCommand(file: string, options: Options): Promise<void> {
  const { changes, left } = await planFrom(file, options);
  const patches = new Map(pending(changes).map((change) => [change, patchOf(change)]));
  const objects = changes.map((change) => ({ ...viewOf(change), diff: patches.get(change) }));
  show(options, { objects, leftBehind: left }, () => [
    ...[...patches.values()].flatMap((patch) => patch.split('\n')),
    ...summary(changes, left, false),
  ]);
  if (options.exitCode && patches.size > 0) process.exitCode = 1;
}

export async function applyCommand(file: string, options: Options): Promise<void> {
  const { dryRun = false } = options;
  const planned = await planFrom(file, options);
  const { server, left } = planned;
  const tell = options.output === 'json' ? remark : say;
  const store = async (some: Change[]): Promise<void> => {
    for (const { object, action } of pending(some)) {
      if (!dryRun) await server.apply(object);
      tell(`${nameOf(object)} ${dryRun ? 'would be ' : ''}${action}d`);
    }
  };
  const foundations = planned.changes.filter(({ object }) => foundationKinds.includes(object.kind));
  let rest = planned.changes.slice(foundations.length);
  await store(foundations);
  if (!dryRun && rest.some(({ unchecked }) => unchecked)) {
    const objects = rest.map(({ object }) => object);
    await server.untilServed(objects);
    rest = await server.plan(objects).catch((error: unknown) => {
      throw new Error(`Only CRDs and namespaces were changed. ${messageOf(error)}`);
    });
  }
  await store(rest);
  const changes = [...foundations, ...rest];
  show(options, { dryRun, objects: changes.map(viewOf), leftBehind: left }, () => summary(changes, left, !dryRun));
}
