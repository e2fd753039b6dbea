import { releasesOf } from '@spirula/stack';
import { UsageError } from '../errors.ts';
import { findingLines, remark, show } from '../output.ts';
import type { GlobalOptions } from '../session.ts';
import { loadStack } from '../stack/load.ts';
import { yamlLines } from '../yaml-text.ts';

export async function renderCommand(file: string, options: GlobalOptions & { values?: string }): Promise<void> {
  const { stack, objects, warnings } = await loadStack(file);
  if (warnings.length > 0) remark(findingLines('warning', warnings));
  if (options.values === undefined)
    return show(options, { apiVersion: 'v1', kind: 'List', items: objects }, () =>
      objects.flatMap((object) => ['---', ...yamlLines(object)]).slice(1),
    );

  const releases = releasesOf(stack);
  const release = releases.find(({ name }) => name === options.values);
  if (!release) {
    const fix =
      releases.length > 0
        ? `It has ${releases.map(({ name }) => name).join(', ')}.`
        : 'Add a Spirula part, or an Operator with helm.';
    throw new UsageError(`${file} has no values for ${options.values}. ${fix}`);
  }
  const { chart, version, namespace, values } = release;
  show(options, values, () => [
    `# For the chart ${chart}${version ? ` ${version}` : ''}, in the namespace ${namespace}.`,
    ...yamlLines(values),
  ]);
}
