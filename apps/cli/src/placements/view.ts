import { type Change, describeField, type Moved, type Steering } from '@spirula/api';
import { diffLines } from 'diff';
import { stringify } from 'yaml';
import { table } from '../output.ts';
import { yamlLines } from '../yaml-text.ts';

const yamlOf = ({ nodeAffinity, tolerations }: Steering): string =>
  nodeAffinity || tolerations ? stringify({ nodeAffinity, tolerations }, { aliasDuplicateObjects: false }) : '';

/** Returns a diff for each changed field of a workload's owner, between the two values that `from` and `to` name. */
export function diffsOf(changes: Change[], from: 'from' | 'after', to: 'after' | 'before'): string[] {
  return changes.flatMap((change) => {
    const parts = diffLines(yamlOf(change[from]), yamlOf(change[to]));
    const lines = parts.flatMap(({ added, removed, value }) =>
      value
        .trimEnd()
        .split('\n')
        .map((line) => `${added ? '+' : removed ? '-' : ' '} ${line}`),
    );
    const stopped = change.operator === undefined || to === 'before' ? '' : `, while ${change.operator} is stopped`;
    const changed = parts.some(({ added, removed }) => added || removed);
    return [`${describeField(change.field)}${stopped}${changed ? '' : ': no change'}`, ...(changed ? lines : []), ''];
  });
}

export function gitPatches(changes: Change[]): string[] {
  return changes
    .filter(({ gitOps, patch }) => gitOps !== undefined && patch !== '[]')
    .flatMap(({ field, gitOps, patch }) => [
      '',
      `${gitOps} owns ${field.kind}/${field.name}, so Spirula leaves it alone. Commit this JSON patch:`,
      ...yamlLines(JSON.parse(patch)),
    ]);
}

export function workloadTable(rows: Moved[], pending: string): string[] {
  return table(
    ['WORKLOAD', 'RESULT', 'THROUGH', 'DETAIL'],
    rows.map(({ kind, name, result, owner, message, note }) => [
      kind === undefined ? name : `${kind}/${name}`,
      result === 'Pending' ? pending : result,
      owner?.split('/')[0],
      [message, note].filter(Boolean).join(' '),
    ]),
  );
}
