import { Encrypter } from 'age-encryption';
import { expect, test } from 'vitest';
import { openKeys, sealKeys } from '../src/files/key-file.ts';

const keys = [{ secret: 'spirula-luks.main.set.data.0', cluster: 'main', key: 'the-key' }];

test('keys come back only with their passphrase', async () => {
  const sealed = await sealKeys(keys, 'passphrase');
  expect(Buffer.from(sealed).toString('latin1')).not.toContain('the-key');
  expect(await openKeys(sealed, 'passphrase')).toEqual(keys);
  await expect(openKeys(sealed, 'another')).rejects.toThrow('the passphrase is wrong');
});

test('format 1 opens, and cannot be made to write any other Secret', async () => {
  const open = async (secret: string): Promise<unknown> => {
    const encrypter = new Encrypter();
    encrypter.setScryptWorkFactor(2);
    encrypter.setPassphrase('p');
    return openKeys(
      await encrypter.encrypt(`{"format":1,"keys":[{"secret":"${secret}","cluster":"main","key":"the-key"}]}`),
      'p',
    );
  };
  expect(await open('spirula-luks.main.set.data.0')).toEqual(keys);
  await expect(open('rook-ceph-mon')).rejects.toThrow('holds no keys');
});
