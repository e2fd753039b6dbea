import 'reflect-metadata';
import { createPrivateKey, createPublicKey, generateKeyPairSync, type webcrypto, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const dayMs = 86_400_000;
const [authorityDays, certificateDays] = [3650, 730];
/** A certificate is renewed this long before it expires, so that nothing depends on this service being up on any one day. */
const renewalDays = 240;
const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

type Data = Record<string, string>;

function newKey(): string {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: algorithm.namedCurve });
  return privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
}

const pairOf = (key: string): webcrypto.CryptoKeyPair => ({
  privateKey: createPrivateKey(key).toCryptoKey(algorithm, true, ['sign']),
  publicKey: createPublicKey(key).toCryptoKey(algorithm, true, ['verify']),
});

/**
 * Returns the data of a TLS Secret for a server with these names, or undefined if the present data is good for long enough.
 *
 * A renewal keeps the authority's key and name, so a client that still has the earlier ca.crt accepts the new certificate.
 * If the Secret lacks that key, the earlier authority stays in ca.crt beside the new one, until the next renewal.
 */
export async function renewedCertificate(present: Data, names: string[], now: number): Promise<Data | undefined> {
  const ends = present['tls.crt'] ? new X509Certificate(present['tls.crt']).validToDate.getTime() : 0;
  if (ends - now > renewalDays * dayMs) return undefined;

  const [authorityKey, key] = [present['ca.key'] ?? newKey(), newKey()];
  const authority = pairOf(authorityKey);
  // The nodes' clocks may differ.
  const lasting = (days: number): { notBefore: Date; notAfter: Date } => ({
    notBefore: new Date(now - dayMs),
    notAfter: new Date(now + days * dayMs),
  });
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...lasting(authorityDays),
    name: 'CN=Spirula authority',
    keys: authority,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(authority.publicKey),
    ],
  });
  const certificate = await x509.X509CertificateGenerator.create({
    ...lasting(certificateDays),
    subject: 'CN=Spirula',
    issuer: root.subject,
    publicKey: pairOf(key).publicKey,
    signingKey: authority.privateKey,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      // NATS servers show this certificate to each other as clients, too.
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
      new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }))),
      await x509.AuthorityKeyIdentifierExtension.create(authority.publicKey),
    ],
  });
  const earlier = present['ca.key'] === undefined ? (present['ca.crt'] ?? '') : '';
  return {
    'ca.key': authorityKey,
    'ca.crt': `${root.toString('pem')}\n${earlier}`,
    'tls.crt': `${certificate.toString('pem')}\n`,
    'tls.key': key,
  };
}
