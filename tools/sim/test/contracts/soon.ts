import { expect } from 'vitest';

export const expectSoon = <T>(look: () => T): ReturnType<typeof expect.poll<T>> =>
  expect.poll(look, { interval: 200, timeout: 180_000 });
