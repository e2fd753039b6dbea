import type { Resource } from '@spirula/api';

/** Names the GitOps tool, if any, that would revert the object to what Git has. */
export function gitOpsOf({ metadata: { labels, annotations } }: Resource): string | undefined {
  if ('argocd.argoproj.io/tracking-id' in annotations || 'argocd.argoproj.io/instance' in labels) return 'Argo CD';
  const exempt = { ...labels, ...annotations }['kustomize.toolkit.fluxcd.io/reconcile'] === 'disabled';
  return 'helm.toolkit.fluxcd.io/name' in labels || ('kustomize.toolkit.fluxcd.io/name' in labels && !exempt)
    ? 'Flux'
    : undefined;
}
