import { z } from 'zod';

/** Reads settings from the environment, or throws an error that names each bad variable. */
export function readEnv<Shape extends z.ZodRawShape>(shape: Shape, env = process.env): z.output<z.ZodObject<Shape>> {
  const parsed = z.object(shape).safeParse(env, { jitless: true });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) => {
    const name = String(path[0]);
    return env[name] === undefined ? `${name} must be set` : `${name}: ${message}`;
  });
  throw new Error(`Bad environment: ${problems.join('; ')}`);
}
