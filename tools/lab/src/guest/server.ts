// Runs in each guest and executes the commands that the supervisor sends.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { type Argv, attempt, type RunResult } from '@spirula/runtime/exec';
import { guestPort } from '../addresses.ts';

async function execute(body: Promise<unknown>): Promise<RunResult> {
  try {
    // The only sender is the supervisor, which has parsed this already.
    const { argv, input } = (await body) as { argv: Argv; input?: string };
    return await attempt(argv, { input });
  } catch (error) {
    return { code: 127, stdout: '', stderr: String(error) };
  }
}

createServer((request, response) => {
  void execute(json(request)).then((result) => response.end(JSON.stringify(result)));
}).listen(guestPort);
