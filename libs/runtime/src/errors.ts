import type { ZodError } from 'zod';
import { hideSecrets } from './secrets.ts';

/**
 * Returns an error's message followed by those of its causes, because network errors keep the useful part in the cause.
 * Secrets in the text are hidden.
 */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return hideSecrets(String(error));
  const message = hideSecrets(ownMessageOf(error));
  const cause = error.cause === undefined ? '' : messageOf(error.cause);
  return cause === '' || message.includes(cause) ? message : `${message}: ${cause}`;
}

/** Recognizes a ZodError by its name, so that the agent's smallest programs need not load zod. */
const isZodError = (error: Error): error is ZodError => error.name === 'ZodError';

function ownMessageOf(error: Error): string {
  // A ZodError is summarized, because its own message is many lines of JSON.
  if (isZodError(error)) {
    const issues = error.issues.slice(0, 3).map(({ path, message }) => `${path.join('.') || 'its top'} (${message})`);
    return `The data is not as expected at ${issues.join(', ')}`;
  }
  // When no address of a host can be reached, Node's error has no message, and one error for each address.
  if (error instanceof AggregateError && error.message === '') return error.errors.map(messageOf).join(', ');
  return error.message;
}
