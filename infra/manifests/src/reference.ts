import { definitions, openApiOf } from '@spirula/api';

type Schema = ReturnType<typeof openApiOf>;

/** Rows for the fields that have a description, and for those of their children that have one. */
function rows(schema: Schema, prefix: string, depth: number): string[] {
  const item = (schema.items ?? schema) as Schema;
  return Object.entries((item.properties ?? {}) as Record<string, Schema>).flatMap(([name, field]) => {
    const path = `${prefix}.${name}${field.type === 'array' ? '[]' : ''}`;
    const type = field.enum?.join(', ') ?? ((field.items ?? field) as Schema).type;
    const text = field.description?.replaceAll('<', '&lt;');
    return [
      ...(text === undefined ? [] : [`| \`${path}\` | ${String(type)} | ${text} |`]),
      ...(depth > 1 && !['disk', 'waiting'].includes(name) ? rows(field, path, depth - 1) : []),
    ];
  });
}

export function referencePage(): string {
  const sections = definitions.flatMap(({ kind, description, spec, status }) => [
    `## ${kind.kind}`,
    '',
    description,
    '',
    '| Field | Type | Meaning |',
    '| --- | --- | --- |',
    ...rows(openApiOf(spec), 'spec', 2),
    ...rows(openApiOf(status), 'status', 1),
    '',
  ]);
  const intro = 'All are namespaced, in `spirula.dev/v1alpha1`. `kubectl explain` gives the nested fields.';
  return ['<!-- Written by "npm run generate" from libs/api. -->', '', '# Resources', '', intro, '', ...sections].join(
    '\n',
  );
}
