/** This error means that there is no kubeconfig, or that the kubeconfig cannot be used. */
export class NoKubeconfigError extends Error {}
