import { isDeepStrictEqual } from 'node:util';

export type Call = [args: unknown[], result: unknown];
type Source = (...args: unknown[]) => unknown;

/**
 * Records the calls to a fact that is a function, such as the source of uuids, so that the shadow gets the same answers
 * as the stable track got.
 */
export class Recording {
  readonly calls: Call[] = [];

  listenTo(source: Source): Source {
    return (...args) => {
      const result = source(...args);
      this.calls.push([args, result]);
      return result;
    };
  }

  static replay(calls: Call[]): Source {
    const used = new Set<Call>();
    return (...args) => {
      const same = calls.filter(([asked]) => isDeepStrictEqual(asked, args));
      const call = same.find((one) => !used.has(one)) ?? same.at(-1);
      if (!call) throw new Error('It asked for a fact that stable did not ask for');
      used.add(call);
      return call[1];
    };
  }
}

/**
 * Returns the arguments to decide with (`live`), and the arguments to send to the shadow afterwards (`sent`), in which
 * each fact that is a function is replaced by the recording of its calls.
 */
export function recorded(args: unknown[]): { live: unknown[]; sent: unknown[] } {
  const pairs = args.map((facts) => {
    const isFacts = typeof facts === 'object' && facts !== null && !Array.isArray(facts);
    const sources = isFacts ? Object.entries(facts).filter(([, value]) => typeof value === 'function') : [];
    if (!isFacts || sources.length === 0) return [facts, facts];
    const [live, sent]: [Record<string, unknown>, Record<string, unknown>] = [{ ...facts }, { ...facts }];
    for (const [name, source] of sources) {
      const recording = new Recording();
      live[name] = recording.listenTo(source as Source);
      sent[name] = recording;
    }
    return [live, sent];
  });
  return { live: pairs.map(([live]) => live), sent: pairs.map(([, sent]) => sent) };
}
