export const unexplainedDifferences = (a: unknown, b: unknown): string[] => [String(a), String(b)];
