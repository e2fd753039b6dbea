/** Escapes a user's text so that it stays literal, because Kubernetes expands $(NAME) in commands and variables. */
export const literal = (text: string): string => text.replaceAll('$', '$$$$');

export function variables(values: Record<string, string>): object[] {
  return Object.entries(values).map(([name, value]) => ({ name, value: literal(value) }));
}
