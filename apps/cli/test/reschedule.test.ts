import { expect, test } from 'vitest';
import { UsageError } from '../src/errors.ts';
import { type Wish, wishOf, type WishOptions } from '../src/placements/wish.ts';

const wish = (what: string[], options: WishOptions = {}, env = {}): Wish => wishOf(what, options, env, () => 'home');

test('the cnv preset has every workload of the script, each optional and under each name it has had', () => {
  const { namespace, spec } = wish(['cnv']);
  const sent = spec.rules.map(({ workloads, to }) => [to.role, workloads.flatMap(({ names }) => names).join(' ')]);
  expect(namespace).toBe('openshift-cnv');
  expect(Object.fromEntries(sent)).toEqual({
    'control-plane':
      'virt-template-validator cdi-apiserver cdi-uploadproxy cdi-deployment virt-api virt-controller ' +
      'vm-import-controller virt-operator ssp-operator kubevirt-ssp-operator cluster-network-addons-operator ' +
      'cdi-operator hostpath-provisioner-operator hco-operator hyperconverged-cluster-operator',
    worker: 'kubevirt-node-labeller virt-handler',
  });
  expect(spec.rules.flatMap(({ workloads }) => workloads).filter(({ optional }) => !optional)).toEqual([]);
});

test("it honours the script's variables, and -n above them", () => {
  const env = { CNV_INSTALLED_NS: 'virt', MASTER_LABEL: 'example.org/infra', WORKER_LABEL: 'compute' };
  expect(wish(['cnv'], {}, env)).toMatchObject({
    namespace: 'virt',
    spec: { rules: [{ to: { roleLabel: 'example.org/infra' } }, { to: { roleLabel: 'compute' } }] },
  });
  expect(wish(['cnv'], { namespace: 'other' }, env).namespace).toBe('other');
});

test('an undo finds the placement from the same workloads, in any order and spelling', () => {
  const made = wish(['deploy/web', 'sts/db'], { to: 'worker' });
  expect(wish(['statefulsets.apps/db', 'Deployment/web'], { undo: true }).name).toBe(made.name);
});

test.each<[string[], WishOptions, object, string]>([
  [['web'], { to: 'worker' }, {}, 'is no workload'],
  [['deploy/web'], {}, {}, 'Say where'],
  [[], { to: 'worker' }, {}, 'Name a preset'],
  [['cnv'], { to: 'worker' }, {}, 'Leave out --to'],
  [['cnv'], { deadline: '2d' }, {}, 'from 1s to 1d'],
  [['cnv'], { name: 'A B' }, {}, 'is not a name'],
  [['cnv'], {}, { MASTER_LABEL: 'a=b' }, "is not a label's key"],
])('%j %j %j is bad usage', (what, options, env, message) => {
  expect(() => wish(what, options, env)).toThrow(UsageError);
  expect(() => wish(what, options, env)).toThrow(message);
});
