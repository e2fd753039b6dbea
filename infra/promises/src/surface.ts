export interface Schema {
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  additionalProperties?: Schema | boolean;
  anyOf?: Schema[];
  'x-kubernetes-validations'?: { rule: string }[];
  [keyword: string]: unknown;
}

/** What may be written at one path. */
export type Terms = Record<string, unknown>;
/** The terms of every path that users can write. */
export type Surface = Record<string, Terms>;

const keywords = [
  'type',
  'enum',
  'const',
  'default',
  'format',
  'pattern',
  'minimum',
  'minLength',
  'minItems',
  'minProperties',
  'maximum',
  'maxLength',
  'maxItems',
  'uniqueItems',
];

/** Returns one entry for each field of a schema, however deep it lies. */
export function surfaceOf(path: string, schema: Schema, required = false): Surface {
  const { properties = {}, items, additionalProperties: more, anyOf = [] } = schema;
  const terms = {
    ...Object.fromEntries(
      keywords.flatMap((keyword) => (schema[keyword] === undefined ? [] : [[keyword, schema[keyword]]])),
    ),
    ...(required && { required }),
    ...(more === false && { closed: true }),
    ...(schema['x-kubernetes-preserve-unknown-fields'] === true && { keepsUnknown: true }),
    ...(schema['x-kubernetes-validations'] && { rules: schema['x-kubernetes-validations'].map(({ rule }) => rule) }),
  };
  const inner = [
    ...Object.entries(properties).map(([name, field]) =>
      surfaceOf(`${path}/${name}`, field, schema.required?.includes(name)),
    ),
    ...anyOf.map((choice, index) => surfaceOf(`${path}/(${index})`, choice)),
    items && surfaceOf(`${path}/[]`, items),
    typeof more === 'object' && surfaceOf(`${path}/*`, more),
  ];
  return Object.assign({ [path]: terms }, ...inner) as Surface;
}

function breaksIn(keyword: string, was: unknown, is: unknown, isRead: boolean): boolean {
  const lacks = (some: unknown, others: unknown): boolean =>
    [some ?? []].flat().some((one) => ![others].flat().includes(one));
  if (JSON.stringify(was) === JSON.stringify(is)) return false;
  if (keyword === 'rules') return lacks(is, was);
  if (keyword === 'keepsUnknown' || keyword === 'default') return was !== undefined;
  // A reader relies on what was always there.
  if (keyword === 'required') return is === true || isRead;
  if (is === undefined) return keyword === 'type' && isRead;
  if (keyword === 'enum') return was === undefined || lacks(was, is);
  if (keyword.startsWith('min')) return !(Number(is) < Number(was));
  return !(keyword.startsWith('max') && Number(is) > Number(was));
}

/** Each way in which a program that was written against `released` could stop working. */
export function breaksOf(released: Surface, current: Surface): string[] {
  const isRead = (path: string): boolean => path.startsWith('message ') || path.includes('/status');
  const changed = Object.entries(released).flatMap(([path, was]) => {
    const is = current[path];
    if (!is) return `${path} is gone`;
    const broken = Object.keys({ ...was, ...is }).filter((keyword) =>
      breaksIn(keyword, was[keyword], is[keyword], isRead(path)),
    );
    return broken.map(
      (keyword) => `${path}: ${keyword} was ${JSON.stringify(was[keyword])}, and is ${JSON.stringify(is[keyword])}`,
    );
  });
  const demanded = Object.keys(current).filter(
    (path) => !released[path] && current[path]?.required && released[path.slice(0, path.lastIndexOf('/'))],
  );
  return [...changed, ...demanded.map((path) => `${path} is new and required`)];
}

/**
 * The breaks for which the changelog gives no upgrade step. A step names the path that it is for in a comment, as in
 * `<!-- Breaks: values/nats/url -->`, which also covers all that is under that path.
 */
export function withoutUpgradeStep(breaks: string[], changelog: string): string[] {
  const [steps = ''] = /^### Upgrading.*?(?=^##)/ms.exec(changelog) ?? [];
  const paths = [...steps.matchAll(/<!-- Breaks: (.+?) -->/g)].map(([, path]) => path);
  return breaks.filter((text) => !paths.some((path) => ['/', ':', ' is '].some((end) => text.startsWith(path + end))));
}
