import { expect, test } from 'vitest';
import { DisruptionReservation } from '../src/reservations.ts';

test.each([
  ['a drain', 'NodeDrain'],
  ['an update', 'Update'],
  ['its claim grew', 'ClaimGrowth'],
  ['replace-3', { operation: 'replace-3' }],
])('the reservation that release 0.1.0 stores for "%s" is read, and is written in the same way', (reason, owner) => {
  const fields = { id: 3, uuid: 'u3', upFrom: 5, since: 'then' };
  const read = DisruptionReservation.parse({ ...fields, reason });
  expect(read).toEqual({ ...fields, owner });
  expect(DisruptionReservation.encode(read)).toEqual({ ...fields, reason });
});
