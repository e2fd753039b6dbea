import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { folderOf, repository, stageOf, versionOf } from './apps.ts';

export const common = {
  outExtension: { '.js': '.mjs' },
  bundle: true,
  // What is imported on demand is then not even parsed until it is needed.
  splitting: true,
  minify: true,
  platform: 'node',
  format: 'esm',
  target: 'node24',
  // Bundled CommonJS still requires Node's own modules.
  banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
} satisfies BuildOptions;

/** Makes an app report its own version. Its bundle then stays the same when only other apps are released. */
function ownVersion(app: string): Plugin {
  const contents = JSON.stringify({ version: versionOf(app) });
  return {
    name: 'own-version',
    setup: (bundler) => bundler.onLoad({ filter: /libs.runtime.package\.json$/ }, () => ({ contents, loader: 'json' })),
  };
}

export interface BundleOptions {
  /** The checkout whose source is bundled. */
  checkout?: string;
  plugins?: Plugin[];
}

/** Adds an app to `home`, the folder that becomes /opt/spirula. */
export async function bundleApp(
  app: string,
  home: string,
  { checkout = repository, plugins = [] }: BundleOptions = {},
): Promise<void> {
  const { metafile } = await build({
    ...common,
    absWorkingDir: checkout,
    entryPoints: [`apps/${app}/src/main.ts`],
    outdir: join(home, folderOf(app)),
    // koffi, through which librados is called, is native code and so stays a package.
    external: ['koffi'],
    plugins: [...plugins, ownVersion(app)],
    metafile: true,
  });
  if (!Object.values(metafile.outputs).some(({ imports }) => imports.some(({ path }) => path === 'koffi'))) return;
  if (stageOf(app) === 'on-node')
    throw new Error(`The ${app} now calls librados, which its image lacks. Take it out of withoutCeph in apps.ts.`);
  for (const name of ['koffi', `@koromix/koffi-${process.platform}-${process.arch}`])
    await cp(join(checkout, 'node_modules', name), join(home, 'node_modules', name), { recursive: true });
}
