export interface Check {
  name: string;
  /** The result is `warning` for something that will matter later, or that could not be checked. */
  result: 'ok' | 'warning' | 'problem';
  message: string;
  fix?: string;
}

export const passed = (name: string, message: string): Check => ({ name, result: 'ok', message });
export const problem = (name: string, message: string, fix: string): Check => ({
  name,
  result: 'problem',
  message,
  fix,
});
export const warning = (name: string, message: string, fix: string): Check => ({
  name,
  result: 'warning',
  message,
  fix,
});
