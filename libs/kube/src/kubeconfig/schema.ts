import { z } from 'zod';

/** As in Go, an empty string is the same as an absent value. */
const text = z
  .string()
  .transform((value) => value || undefined)
  .optional();
/** kubectl reads YAML 1.1, which has more words for true and false. */
const flag = z.union([z.boolean(), z.stringbool({ truthy: ['y', 'yes', 'on'], falsy: ['n', 'no', 'off'] })]).optional();

const Cluster = z.object({
  server: text,
  'tls-server-name': text,
  'insecure-skip-tls-verify': flag,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: z.array(z.object({ name: text, extension: z.unknown().optional() })).optional(),
});
export type Cluster = z.infer<typeof Cluster>;

const ExecConfig = z.object({
  apiVersion: text,
  command: text,
  args: z.array(z.string()).optional(),
  env: z.array(z.object({ name: text, value: text })).optional(),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});
export type ExecConfig = z.infer<typeof ExecConfig>;

const User = z.object({
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).optional(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).optional(),
  'auth-provider': z.object({ name: text, config: z.record(z.string(), z.string()).default({}) }).optional(),
  exec: ExecConfig.optional(),
});
export type User = z.infer<typeof User>;

const Context = z.object({ cluster: text, user: text, namespace: text });
export type Context = z.infer<typeof Context>;

const name = z.string().default('');

export const KubeconfigFile = z.object({
  apiVersion: z.enum(['v1', '']).optional(),
  kind: z.enum(['Config', '']).optional(),
  'current-context': text,
  clusters: z.array(z.object({ name, cluster: Cluster.default({}) })).default([]),
  users: z.array(z.object({ name, user: User.default({}) })).default([]),
  contexts: z.array(z.object({ name, context: Context.default({}) })).default([]),
});
export type KubeconfigFile = z.infer<typeof KubeconfigFile>;

/** Everything that is needed to reach one API server as one user. All file paths in the config are absolute. */
export interface ClientConfig {
  /** The name of the kubeconfig context. A pod that uses its ServiceAccount has no context. */
  context?: string;
  namespace?: string;
  /** The API server's URL, with no password and no trailing slash. The URL may have a path. */
  server: string;
  proxy?: string;
  cluster?: Cluster;
  user?: User;
  /** The kubeconfig file and entry that define the user. Renewed OIDC tokens are saved there. */
  userOrigin?: { file: string; name: string };
}
