import { delimiter } from 'node:path';
import { attempt } from '@spirula/runtime/exec';
import { expect, test } from 'vitest';
import { apiServer, kubeconfig, put, scratch } from './api-server.ts';
import { fromSources, hasTerminals, runIn } from './programs.ts';
import { smallCluster } from './small-cluster.ts';

/** How each shell starts without the user's settings, and loads the completion as the manual says. */
const shells = {
  bash: ['bash --norc -i', 'eval "$(spirula completion bash)"'],
  zsh: ['zsh -f -i', 'bindkey -e; eval "$(spirula completion zsh)"'],
  fish: ['fish --no-config', 'spirula completion fish | source'],
};

const cases = [
  ['mainte', 'maintenance'],
  ['maintenance en', 'maintenance enter'],
  ['maintenance enter n', 'maintenance enter n1'],
  ['replace osd', 'replace osd.3'],
  ['status --che', 'status --check'],
  ['plan -f my-cl', 'plan -f my-cluster.yaml'],
] as const;

for (const [shell, [start = '', load]] of Object.entries(shells)) {
  const isThere = hasTerminals && (await attempt(['sh', '-c', `command -v ${shell}`])).code === 0;

  test.skipIf(!isThere)(`${shell} completes commands, options, nodes, OSDs and files`, async () => {
    const folder = scratch();
    put(folder, 'spirula', `#!/bin/sh\nexec ${fromSources.join(' ')} "$@"`);
    put(folder, 'my-cluster.yaml', '');
    const { url } = await apiServer(smallCluster());
    const env = {
      KUBECONFIG: put(folder, 'config', kubeconfig('test', url, { context: { namespace: 'ns' } })),
      PATH: `${folder}${delimiter}${process.env.PATH}`,
      TERM: 'dumb',
    };
    // fish can be asked what Tab would offer. In the others Tab is typed, and then Ctrl-A, to print the line and not run it.
    const lines = cases.map(([typed]) =>
      shell === 'fish'
        ? `printf '<%s>\\n' spirula (string split ' ' -- '${typed}')[..-2] (complete -C 'spirula ${typed}')`
        : `spirula ${typed}\t\u0001printf '<%s>\\n' `,
    );
    const input = [load, ...lines, 'exit\n'].join('\n');
    const { stdout } = await (shell === 'fish'
      ? runIn(folder, [...start.split(' '), '-c', input], { env })
      : runIn(folder, start.split(' '), { env, typed: input }));
    const words = stdout.matchAll(/<([\w.-]+)>/g).map(([, word]) => word);
    expect([...words].join(' ')).toBe(cases.map(([, completed]) => `spirula ${completed}`).join(' '));
  });
}
