export async function reconcileSets(a: unknown, b: unknown): Promise<'done'> { return 'done'; }
