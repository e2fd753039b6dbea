import { group, serviceNamespace } from '@spirula/api';

/** The admission webhook that names the author of each change, without the `clientConfig` that says how it is reached. */
export const authorsWebhook = {
  name: `authors.${group}`,
  admissionReviewVersions: ['v1'],
  sideEffects: 'NoneOnDryRun',
  // Nobody may be kept from pausing or cancelling because the watcher is down.
  failurePolicy: 'Ignore',
  timeoutSeconds: 3,
  rules: [{ apiGroups: [group], apiVersions: ['*'], operations: ['CREATE', 'UPDATE', 'DELETE'], resources: ['*'] }],
  matchConditions: [
    {
      name: 'not-spirula-or-kubernetes',
      expression: `!request.userInfo.username.matches('^system:(serviceaccount:(${serviceNamespace}:spirula-.*|kube-system:generic-garbage-collector)|kube-controller-manager)$')`,
    },
  ],
};
