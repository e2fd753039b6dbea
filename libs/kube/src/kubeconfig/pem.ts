import { existsSync, readFileSync } from 'node:fs';
import tls from 'node:tls';

/** Returns the PEM text of a certificate or key, which a kubeconfig gives either as a file or in base64. */
export function pemOf(file: string | undefined, data: string | undefined): string | undefined {
  if (data) return Buffer.from(data, 'base64').toString();
  return file ? readFileSync(file, 'utf8') : undefined;
}

const systemBundles = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/**
 * Returns the certificate authorities to trust for a cluster that names none. For such a cluster kubectl trusts the
 * system's authorities, whereas Node by default trusts only its own list.
 */
export function defaultAuthorities({ SSL_CERT_FILE, NODE_EXTRA_CA_CERTS }: NodeJS.ProcessEnv): string[] {
  const files = [SSL_CERT_FILE || systemBundles.find((file) => existsSync(file)), NODE_EXTRA_CA_CERTS];
  return [
    ...tls.rootCertificates,
    // Only this call, which came with Node 22.15, reads the stores of macOS and Windows.
    ...(process.platform === 'linux' ? [] : (tls.getCACertificates?.('system') ?? [])),
    ...files.flatMap((file) => (file && existsSync(file) ? readFileSync(file, 'utf8') : [])),
  ];
}

/** OpenSSL's mark, in DER, for a certificate that is trusted to vouch for servers. */
const trustedForServers = Buffer.from('300c300a06082b06010505070301', 'hex');

/**
 * Marks each certificate as trusted. kubectl trusts every certificate in a cluster's certificate authority, even an
 * intermediate certificate whose root is missing. OpenSSL does so only for a certificate that is marked. Node's option
 * for the same behaviour, allowPartialTrustChain, came with Node 20.18.
 */
export function asTrustAnchors(pem: string): string {
  return pem.replaceAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g, (_, body: string) => {
    const marked = Buffer.concat([Buffer.from(body, 'base64'), trustedForServers]).toString('base64');
    const lines = marked.replaceAll(/.{1,64}/g, '$&\n');
    return `-----BEGIN TRUSTED CERTIFICATE-----\n${lines}-----END TRUSTED CERTIFICATE-----`;
  });
}
