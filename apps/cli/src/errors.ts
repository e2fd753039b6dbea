/**
 * An error in the command line or in the user's input. The command exits with 2 for this error, and with 1 for any
 * other except a `NoKubeconfigError`.
 */
export class UsageError extends Error {}
