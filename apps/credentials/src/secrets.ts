import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { busUsers } from '@spirula/bus';
import { renewedCertificate } from './certificates.ts';

type Data = Record<string, string>;

export interface Recipe {
  type: 'Opaque' | 'kubernetes.io/tls';
  /** Returns the keys to add to the Secret's data or to replace in it, or undefined if it is good as it is. */
  changes(present: Data, namespace: string, now: number): Promise<Data | undefined> | Data | undefined;
}

/** How each of the chart's Secrets is made, by its name. A password or an audit key is never replaced. */
export const recipes = {
  'spirula-nats-users': {
    type: 'Opaque',
    changes(present) {
      const missing = Object.keys(busUsers).filter((user) => !present[user]);
      // NATS would read a password that begins with a digit as a number.
      const made = missing.map((user) => [user, `p${randomBytes(24).toString('hex')}`] as const);
      return made.length > 0 ? Object.fromEntries(made) : undefined;
    },
  },
  'spirula-nats-tls': {
    type: 'kubernetes.io/tls',
    changes(present, namespace, now) {
      // The last two names are for kubectl port-forward.
      const names = [
        `spirula-nats.${namespace}.svc`,
        `*.spirula-nats-peers.${namespace}.svc`,
        'localhost',
        '127.0.0.1',
      ];
      return renewedCertificate(present, names, now);
    },
  },
  'spirula-webhook': {
    type: 'kubernetes.io/tls',
    changes: (present, namespace, now) => renewedCertificate(present, [`spirula-webhook.${namespace}.svc`], now),
  },
  'spirula-audit-key': {
    type: 'Opaque',
    changes(present) {
      if (present['key.pem']) return undefined;
      const { privateKey } = generateKeyPairSync('ed25519');
      return { 'key.pem': privateKey.export({ type: 'pkcs8', format: 'pem' }).toString() };
    },
  },
} satisfies Record<string, Recipe>;

export type SecretName = keyof typeof recipes;
