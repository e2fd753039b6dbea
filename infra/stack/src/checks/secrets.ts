import type { Finding } from '@spirula/api';
import { holdsSecret } from '@spirula/runtime/secrets';
import { isMap } from '@spirula/storage-spec';

/**
 * Finds secrets that are written inline in a part. Whatever is in a stack ends up in Git and in objects that many
 * people may read. A finding's message never repeats the secret.
 */
export function inlineSecrets(part: unknown, at: string): Finding[] {
  const paths = (value: unknown, path: string, name: string): string[] => {
    if (Array.isArray(value)) return value.flatMap((item, index) => paths(item, `${path}[${index}]`, name));
    if (isMap(value))
      return Object.entries(value).flatMap(([key, item]) =>
        paths(
          item,
          path ? `${path}.${key}` : key,
          key === 'value' && typeof value.name === 'string' ? value.name : key,
        ),
      );
    const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
    return holdsSecret(text, name) ? [path] : [];
  };
  const message = 'This is a secret, written inline. Put it in a Secret and name that here.';
  return paths(part, '', '').map((path) => ({ path: `${at}: ${path}`, message }));
}
