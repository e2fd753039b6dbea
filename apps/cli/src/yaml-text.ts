import { Document, Scalar, visit } from 'yaml';
import { printable } from './output.ts';

/**
 * Returns a value as the lines of a YAML document. A string that `printable` would escape is put in double quotes,
 * where the escapes stand for exactly that string. The output suits YAML 1.1, which Kubernetes and Helm read, and in
 * which an unquoted "on" or "no" is a boolean.
 */
export function yamlLines(value: unknown): string[] {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && node.value.split('\n').some((line) => printable(line) !== line))
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0 }).replace(/\n$/, '').split('\n');
}
