import { z } from 'zod';

const Argv = z.tuple([z.string()], z.string());
const name = z.string();
const node = z.string();
const serial = z.string().regex(/^[A-Za-z0-9-]{1,32}$/, 'a serial is up to 32 letters, digits and dashes');

/** What the supervisor can be asked to do. */
export const Request = z.discriminatedUnion('do', [
  z.object({ do: z.literal('describe') }),
  z.object({ do: z.literal('start'), name, argv: Argv, env: z.record(z.string(), z.string()) }),
  z.object({ do: z.enum(['stop', 'resume']), name }),
  z.object({ do: z.enum(['stopNode', 'startNode']), node }),
  z.object({ do: z.literal('exec'), node, argv: Argv, input: z.string().optional() }),
  z.object({
    do: z.literal('plug'),
    node,
    serial,
    sizeGiB: z.number().positive(),
    faulty: z.boolean(),
    paths: z.int().min(1).max(2),
  }),
  z.object({ do: z.enum(['pull', 'fail']), serial }),
]);
export type Request = z.infer<typeof Request>;

export const Description = z.object({
  nodes: z.array(z.string()),
  disks: z.array(z.object({ serial: z.string(), node: z.string() })),
  processes: z.array(z.object({ name: z.string(), pid: z.number().optional() })),
});
export type Description = z.infer<typeof Description>;

export const ExecResult = z.object({ code: z.number(), stdout: z.string(), stderr: z.string() });
