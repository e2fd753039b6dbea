// This file recognizes secrets and hides them. Every error message, log line and support bundle passes through it.

const hidden = '[hidden]';

const secretName =
  '(?:passw(?:or)?d|passphrase|[-_]pass|token|(?:secret|access|account|user|private|api|dmcrypt)[-_]?key(?:[-_]?id)?|(?:client|cephx|lockbox)[-_]secret|key-data|account_sas|x-amz-signature)';
const endsInSecretName = new RegExp(`${secretName}$`, 'i');

/**
 * Returns whether a key, a flag or a variable of this name holds a secret itself, and not just the name of a secret.
 */
const isSecretName = (name: string): boolean => endsInSecretName.test(name);

/**
 * Matches one character of a value. A value ends at the end of its line, at the end of its JSON string, or at the start
 * of another URL.
 */
const within = String.raw`(?:(?!"[,:}\]]|://)[^\n])`;
/** Matches the position before an @ that does not begin an image's digest. */
const beforeHost = '(?=@(?!sha256:))';
/**
 * Matches a value that is in quotes or runs up to the next space. A value that refers to a variable is not a secret.
 */
const value = String.raw`(?!["'\\]*\$[({A-Z_a-z])(?:\\"[^"\n]*\\"|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|(?:(?!"[,:}\]])\S)+)`;

/**
 * Each pattern matches a secret, after an optional first group that is kept in the text. People paste passwords into
 * URLs without encoding them, so a password may hold any character, and runs to the last @. The bounds on the
 * repetitions keep the search linear.
 */
const shapes = [
  // This pattern matches scheme://user:password@host. After digits that could be a port, a space ends the URL.
  String.raw`(://)[^\s/:["]{0,256}:(?:(?!\d+(?:[/\s"',;:)]|\.\s))${within}{0,512}${beforeHost}|(?:(?!\s)${within}){1,512}${beforeHost})`,
  // This pattern matches user:password@host:port, which is another way to write proxies and NATS servers.
  String.raw`(^|[\s="'])[\w.-]{1,256}:(?!//|\w+://)\S{1,512}(?=@(?!sha256:)[\w.-]+:\d)`,
  // This pattern matches --password=X, PASSWORD=X and ?token=X.
  `(${secretName}=)${value}`,
  // This pattern matches --password X.
  String.raw`(--[\w-]{0,64}${secretName} )(?!-)${value}`,
  // This pattern matches a field of JSON, which may itself be quoted inside a JSON string.
  String.raw`(${secretName}\\?": ?)(?=\\?")${value}`,
  // This pattern matches a line of YAML, also in a parser's numbered excerpt, and a line of an INI file.
  String.raw`(^[ \d|-]{0,64}[\w-]{0,64}${secretName}(?::| =) +)(?!\$)\S.*`,
  String.raw`(\bBearer |Authorization["\\]*: ?["[\\]*Basic )[\w.~+/=-]{12,}`,
].map((source) => new RegExp(source, 'gim'));

/**
 * Matches a Ceph key, an AWS key, a JSON Web Token or a PEM private key. An audit checkpoint's signature does not
 * match, because it is longer than any Ceph key.
 */
const keys =
  /(?<![A-Za-z0-9+/])A[Qg][A-Za-z0-9+/]{36,60}={1,2}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?<![\w-])eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*/g;

/**
 * Matches a URL's user name that has no password. Such a name may be a token, but may also be harmless, as in
 * ssh://git@host.
 */
const loneUser = /(?<=:\/\/)[^\s/:"]{1,512}(?=@)/g;

const hideShapes = (text: string): string =>
  shapes.reduce((rest, shape) => rest.replaceAll(shape, `$1${hidden}`), text.replaceAll(keys, hidden));

/** The least length of a secret that is hidden by its value. Shorter values are too likely to be ordinary words. */
const shortestKnown = 8;

/**
 * Hides the secrets in a text. Pass the environment of the program that wrote the text as `env`, so that the program's
 * secrets are also found by their values.
 */
export function hideSecrets(text: string, env: Record<string, string | undefined> = {}): string {
  const known = Object.entries(env).flatMap(([name, secret = '']) =>
    isSecretName(name) && secret.trim().length >= shortestKnown ? secret.trim() : [],
  );
  return hideShapes(known.reduce((rest, secret) => rest.replaceAll(secret, hidden), text)).replaceAll(loneUser, hidden);
}

/** Returns whether `text`, which is the value of a field called `name`, holds a secret. */
export const holdsSecret = (text: string, name: string): boolean =>
  text !== '' && (isSecretName(name) || hideShapes(text) !== text);

/**
 * Returns a copy of JSON data with its secrets hidden. A secret is recognized by its field's name or by its pattern.
 */
export function hideSecretsIn(data: unknown, name = ''): unknown {
  if (typeof data === 'string') return isSecretName(name) ? hidden : hideSecrets(data);
  if (typeof data === 'number') return isSecretName(name) ? hidden : data;
  if (Array.isArray(data))
    return data.map((item, index) => {
      // In a program's arguments, a flag names the item after it.
      const before: unknown = data[index - 1];
      return hideSecretsIn(item, typeof before === 'string' && /^--?[\w-]+$/.test(before) ? before : name);
    });
  if (typeof data !== 'object' || data === null || Object.getPrototypeOf(data) !== Object.prototype) return data;
  // Kubernetes lists a variable or a header as its name and its value.
  const listed = 'name' in data && typeof data.name === 'string' ? data.name : 'value';
  return Object.fromEntries(
    Object.entries(data).map(([key, item]) => [key, hideSecretsIn(item, key === 'value' ? listed : key)]),
  );
}
