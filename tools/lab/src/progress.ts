/** Prints a step when it begins, a sign of life while it lasts, and its time when it ends. */
export async function step<T>(title: string, work: () => Promise<T>): Promise<T> {
  const started = performance.now();
  const seconds = (): string => `${((performance.now() - started) / 1000).toFixed(1)} s`;
  console.error(`… ${title}`);
  const ticker = setInterval(() => console.error(`… ${title} (${seconds()} so far)`), 30_000);
  try {
    const result = await work();
    console.error(`✔ ${title} (${seconds()})`);
    return result;
  } catch (error) {
    console.error(`✘ ${title} (${seconds()})`);
    throw error;
  } finally {
    clearInterval(ticker);
  }
}
