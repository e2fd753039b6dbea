/** Whether a key or a variable of this name holds a secret, and not the name of one. */
export const isSecretName = (name: string): boolean =>
  /(password|passphrase|token|(secret|access|user|private|api)[-_]?key([-_]?id)?)$/i.test(name);

/** A URL's password, a Ceph key, an AWS key and a PEM key. */
export const secretTexts = [
  /(?<=:\/\/)[^/\s@]*:[^/\s@]+(?=@)/,
  /\bA[Qg][A-Za-z0-9+/]{36,}={1,2}/,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*/,
];
