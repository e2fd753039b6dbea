/** A kubeconfig for the lab's API server, whose certificate names its Service whatever address reaches it. */
export function kubeconfigFor(server: string, certificate: Buffer, token: string): string {
  const cluster = {
    server: `https://${server}`,
    'tls-server-name': 'kubernetes.default.svc',
    'certificate-authority-data': certificate.toString('base64'),
  };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'lab',
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab', namespace: labNamespace } }],
    clusters: [{ name: 'lab', cluster }],
    users: [{ name: 'lab', user: { token } }],
  });
}

export const labNamespace = 'rook-ceph';
export const certificateFile = 'kube/certs/apiserver.crt';
