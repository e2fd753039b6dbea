import { Decrypter, Encrypter } from 'age-encryption';
import { z } from 'zod';
import { UsageError } from '../errors.ts';

// A key file is a JSON document that is encrypted with a passphrase. The file is in the format of age, so that "age
// --decrypt" opens it without Spirula.

const format = 1;
export const SavedKey = z.object({
  secret: z.string().regex(/^spirula-luks[.-][a-z0-9.-]+$/),
  cluster: z.string(),
  key: z.string().min(1),
});
export type SavedKey = z.infer<typeof SavedKey>;
const KeyFile = z.object({ format: z.literal(format), keys: z.array(SavedKey) });

export function sealKeys(keys: SavedKey[], passphrase: string): Promise<Uint8Array> {
  const encrypter = new Encrypter();
  encrypter.setPassphrase(passphrase);
  return encrypter.encrypt(JSON.stringify({ format, keys }));
}

export async function openKeys(sealed: Uint8Array, passphrase: string): Promise<SavedKey[]> {
  const decrypter = new Decrypter();
  decrypter.addPassphrase(passphrase);
  const text = await decrypter.decrypt(sealed, 'text').catch(() => {
    throw new UsageError(
      'The file does not open: the passphrase is wrong, or it is damaged or not from "spirula keys export".',
    );
  });
  try {
    return KeyFile.parse(JSON.parse(text)).keys;
  } catch {
    throw new UsageError('The file opens, but holds no keys in a format that this release of Spirula knows.');
  }
}
