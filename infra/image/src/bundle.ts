import { cp, mkdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { allServices } from '@spirula/api';
import { build, type BuildOptions, type Plugin } from 'esbuild';

export const repository = resolve(import.meta.dirname, '../../..');

const mainOf = (app: string, checkout = repository): string => join(checkout, `apps/${app}/src/main.ts`);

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

/** Only koffi, which is native, stays a package. */
export async function bundleApp(name: string, outdir: string, plugins: Plugin[] = []): Promise<void> {
  await build({ ...common, entryPoints: [mainOf(name)], outdir, external: ['koffi'], plugins });
}

/** `home` is the folder that becomes /opt/spirula. */
export async function bundleAgent(home: string, checkout = repository): Promise<void> {
  await build({ ...common, entryPoints: [mainOf('agent', checkout)], outdir: join(home, 'agent') });
}

/** For the backup Job. */
export async function bundleCommand(home: string): Promise<void> {
  await build({ ...common, entryPoints: [mainOf('cli')], outdir: join(home, 'cli') });
}

/** Each service becomes services/NAME/main.mjs. */
export async function bundleServices(home: string, plugins: Plugin[] = []): Promise<void> {
  await rm(join(home, 'services'), { recursive: true, force: true });
  for (const service of allServices) await bundleApp(service, join(home, 'services', service), plugins);
  await mkdir(join(home, 'node_modules'), { recursive: true });
  for (const name of ['koffi', `@koromix/koffi-${process.platform}-${process.arch}`])
    await cp(join(repository, 'node_modules', name), join(home, 'node_modules', name), { recursive: true });
}
