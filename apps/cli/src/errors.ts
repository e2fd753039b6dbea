/**
 * An error in the command line or in the user's input. The command exits with 2 for this error, and with 1 for any
 * other except a `NoKubeconfigError`.
 */
export class UsageError extends Error {}

/** An operation has not done what was asked. `reason` is one word that scripts can match. */
export class OperationError extends Error {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}
