const suffixes = ['', 'k', 'M', 'G', 'T', 'P', 'E'];
const fractions: Record<string, number> = { m: -3, u: -6, n: -9 };

/** Parses a Kubernetes quantity such as 1.5Gi, 4G, 500m or 1e3. Returns undefined if the text is not a quantity. */
export function parseQuantity(text: string): number | undefined {
  const [, digits, suffix = ''] = /^\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[kMGTPEmun]|[eE][-+]?\d+)?$/.exec(text) ?? [];
  if (digits === undefined) return undefined;
  if (suffix.endsWith('i')) return Number(digits) * 1024 ** ('KMGTPE'.indexOf(suffix.charAt(0)) + 1);
  const exponent = suffix.length > 1 ? suffix.slice(1) : (fractions[suffix] ?? 3 * suffixes.indexOf(suffix));
  return Number(`${digits}e${exponent}`);
}

export const MiB = 2 ** 20;
export const GiB = 2 ** 30;
