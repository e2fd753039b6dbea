/** Bad usage or input. The command exits with 2; any other error makes it exit with 1. */
export class UsageError extends Error {}
