import { registerHooks } from 'node:module';

/** By the end of a source file's path: a text in it, and what takes its place. */
export type Patch = [file: string, from: string, to: string];

/** Loads the product with some of its files swapped for others, or edited. Call it before any of them is imported. */
export function loadWith(seams: Record<string, string>, patches: Patch[] = []): void {
  const swapped = Object.entries(seams);
  registerHooks({
    resolve(specifier, context, next) {
      const found = next(specifier, context);
      const seam = swapped.find(([file]) => found.url.endsWith(file))?.[1];
      return seam === undefined ? found : { ...found, url: seam };
    },
    load(url, context, next) {
      const loaded = next(url, context);
      const own = patches.filter(([file]) => url.endsWith(file));
      if (own.length === 0) return loaded;
      const source = own.reduce(
        (text, [file, from, to]) => {
          if (!text.includes(from)) throw new Error(`${file} no longer has "${from}"`);
          return text.replace(from, () => to);
        },
        Buffer.from(loaded.source as Uint8Array).toString(),
      );
      return { ...loaded, source };
    },
  });
}
