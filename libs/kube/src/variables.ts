/** Kubernetes expands $(NAME) in commands and variables, and users' text must stay text. */
export const literal = (text: string): string => text.replaceAll('$', '$$$$');

export function variables(values: Record<string, string>): object[] {
  return Object.entries(values).map(([name, value]) => ({ name, value: literal(value) }));
}
