import { randomInt, X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import { serviceNamespace } from '@spirula/api';
import { Secret } from '@spirula/kube';
import { apply, helmTemplate, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { beforeAll, expect, test } from 'vitest';
import { osdNodesOf, smallBaseline, osdOn, swapDisk } from '../src/baseline.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { copyAuditLog, fetchFrom, forwardTap, system } from '../src/pods.ts';
import { applyRendered, installRendered } from '../src/rendered.ts';
import { kube, kubectl, must, namespace, requestReplace, spirula, untilPhase } from '../src/world.ts';

beforeAll(() => installRendered());

async function problems(): Promise<string[]> {
  const { checks } = JSON.parse((await spirula('doctor', '-n', namespace, '-o', 'json')).stdout) as {
    checks: { name: string; result: string }[];
  };
  return [...new Set(checks.filter(({ result }) => result === 'problem').map(({ name }) => name))];
}

test('before there is an OsdCluster, doctor finds what would keep its pods from working', async () => {
  expect(await problems()).toEqual([]);
  const denyAll = { podSelector: {}, policyTypes: ['Ingress', 'Egress'] };
  const metadata = { name: 'locked-down', namespace };
  const noPrivileges = {
    matchConstraints: {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
    },
    validations: [{ expression: '!object.spec.?hostIPC.orValue(false)' }],
  };
  const admission = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: metadata.name } };
  await apply(
    { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata, spec: denyAll },
    { ...admission, kind: 'ValidatingAdmissionPolicy', spec: noPrivileges },
    {
      ...admission,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    },
  );
  await kubectl('patch', 'serviceaccount', 'default', '-p', '{"imagePullSecrets":[{"name":"absent"}]}');
  await expect.poll(problems).toEqual(['pod security', 'pull secrets', 'network policies']);

  await kubectl('delete', 'networkpolicy,validatingadmissionpolicybinding,validatingadmissionpolicy', metadata.name);
  await kubectl('patch', 'serviceaccount', 'default', '-p', '{"imagePullSecrets":null}');
  await expect.poll(problems).toEqual([]);
});

/** The Secrets' contents, and the version of every spec and pod. */
const state = (): Promise<string> =>
  system(
    'get',
    'secrets,deployments,statefulsets,pods,mutatingwebhookconfigurations',
    '-o=jsonpath={range .items[*]}{.metadata.uid} {.metadata.generation} {.data}{"\\n"}{end}',
  );

async function expectReplacement(): Promise<void> {
  const [client, osd] = [await smallBaseline(osdNodesOf.gitops), await osdOn('n1')];
  const result = await underLoad(client, async () => {
    const name = await requestReplace(osd.id);
    await untilPhase(name, 'ReadyForSwap');
    await swapDisk(osd);
    await untilPhase(name, 'Completed');
  });
  expect(result).toEqual(sound);
}

test('the rendered chart is the same each time, a second apply changes nothing, and a disk is replaced', async () => {
  expect(await helmTemplate()).toBe(await helmTemplate());
  const before = await state();
  await applyRendered();
  expect(await state()).toBe(before);
  await expectReplacement();
  // Only the webhook knows who has sent a request.
  expect(await kubectl('get', 'osdoperations', '-o=jsonpath={..annotations.spirula\\.dev/requester}')).toContain(
    'admin',
  );
});

test('the same holds under a random user id, and the audit log goes on', async () => {
  const userId = randomInt(1_000_000_000, 1_001_000_000);
  const { events } = await copyAuditLog();
  await applyRendered({ userId });
  await until(
    'the earlier pods to go',
    async () => !(await system('get', 'pods', '-o=jsonpath={..runAsUser}')).split(' ').includes('65534'),
  );
  expect((await system('exec', 'deployment/spirula-remover', '--', 'id', '-u')).trim()).toBe(String(userId));
  const before = await state();
  await applyRendered({ userId });
  expect(await state()).toBe(before);
  await expectReplacement();

  const log = await copyAuditLog();
  expect(log.events.slice(0, events.length)).toEqual(events);
  // NATS has restarted under the new id too. It has no volume, so the log records that its stream is a new one.
  const { stdout } = await spirula(
    'audit',
    'verify',
    '-f',
    log.folder,
    '--key',
    join(log.folder, 'public.pem'),
    '-o',
    'json',
  );
  expect(JSON.parse(stdout)).toMatchObject({ result: 'Incomplete', events: log.events.length, gaps: [{ seq: 0 }] });
});

test('a certificate that is about to expire is renewed, and NATS serves it without a restart', async () => {
  const tls = async (): Promise<Record<string, string>> =>
    must(await kube.get(Secret, serviceNamespace, 'spirula-nats-tls'), 'Secret').data;
  const natsPod = (fields: string): Promise<string> =>
    system('get', 'pods', '-l=app.kubernetes.io/name=spirula-nats', `-o=jsonpath={range .items[*]}${fields}{end}`);
  const [before, where] = [await tls(), await natsPod('{.spec.nodeName} {.status.containerStatuses[0].containerID}')];
  // This authority's tap was set up before the renewal.
  using tap = await forwardTap();
  const expiring = await run(
    'openssl req -x509 -newkey ed25519 -noenc -keyout /dev/null -days 30 -subj /CN=old'.split(' ') as [string],
  );
  await system('patch', 'secret', 'spirula-nats-tls', '-p', JSON.stringify({ stringData: { 'tls.crt': expiring } }));
  const renewed = await until('the renewal', async () => {
    const { 'tls.crt': certificate } = await tls();
    return certificate !== expiring && certificate;
  });
  expect(renewed).not.toBe(before['tls.crt']);

  // The kubelet brings the files, and the pod sends this signal by itself within the hour.
  const inPod = (...command: string[]): Promise<string> => system('exec', 'deployment/spirula-nats', '--', ...command);
  await until('the files', async () => (await inPod('cat', '/etc/nats/tls/tls.crt')) === renewed);
  await inPod('sh', '-c', 'kill -HUP 1');
  const expiry = async (): Promise<number> => {
    const varz = await fetchFrom(await natsPod('{.metadata.name}'), 8222, '/varz');
    return Date.parse((JSON.parse(varz) as { tls_cert_not_after: string }).tls_cert_not_after);
  };
  await expect.poll(expiry).toBe(new X509Certificate(renewed).validToDate.getTime());
  const env = Object.entries(tap.env).map((pair) => pair.join('='));
  expect(await run(['env', ...env, 'spirula', 'events', '--since', '1h'])).toContain('osd.');
  expect(await natsPod('{.spec.nodeName} {.status.containerStatuses[0].containerID}')).toBe(where);
});

test('the credentials service may make no other Secret, and read none', async () => {
  const asIt = `--as=system:serviceaccount:${serviceNamespace}:spirula-credentials`;
  await expect(system(asIt, 'create', 'secret', 'generic', 'other')).rejects.toThrow('may create only');
  await expect(system(asIt, 'get', 'secrets')).rejects.toThrow('forbidden');
});
