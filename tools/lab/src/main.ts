import { messageOf } from '@spirula/runtime';
import { Command, InvalidArgumentError, Option } from 'commander';
import { rookVariable } from './build/rook.ts';
import { deployChart } from './chart.ts';
import { ask, attemptOnNode, describe, failDisk, plugDisk, pullDisk } from './control.ts';
import { deploy } from './deploy.ts';
import { down, exec, hostEnv, up } from './lifecycle.ts';
import { isInside, logs } from './paths.ts';
import { preflight } from './preflight.ts';
import { step } from './progress.ts';
import { installRook } from './rook/install.ts';
import { addVolume, growClaim } from './volumes.ts';

function positive(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('It must be a number above zero.');
  return Number(text);
}

/** For work that needs the lab's own tools: this same command is run again inside. */
async function inLab(work: () => Promise<void>): Promise<void> {
  if (isInside) await work();
  else process.exitCode = await exec(['node', 'tools/lab/src/main.ts', ...process.argv.slice(2)]);
}

const lab = new Command('npm run lab --').description('A real Kubernetes, NATS and Ceph cluster on this machine.');
lab.enablePositionalOptions();

lab
  .command('up')
  .description('build what is missing, and start the lab')
  .addOption(new Option('--nodes <count>', 'how many nodes; the default is 3').choices(['3', '4']).conflicts('rook'))
  .option('--chart', 'with DNS and helm, for "deploy --chart"')
  .option('--rook', `with four nodes, and the real Rook and Ceph-CSI from the folder that ${rookVariable} names`)
  .action(async ({ nodes, chart, rook }: { nodes?: string; chart?: boolean; rook?: boolean }) => {
    await up({ nodes: nodes === undefined ? undefined : Number(nodes), chart, rook });
    console.error(`The lab is up. Logs: ${logs}`);
  });

lab
  .command('install-rook', { hidden: true })
  .description('the part of "up --rook" that runs inside the lab')
  .option('--csi-only')
  .option('--as-pod')
  .action(installRook);

lab.command('check').description('fail, with the reasons, unless the lab can run here').action(preflight);

lab.command('down').description('stop the lab and delete all of its state but the logs').action(down);

lab
  .command('deploy')
  .description("install this checkout's Spirula in the lab, or restart it with your changes")
  .option('--chart', 'as pods, with the Helm chart')
  .action(({ chart }: { chart?: boolean }) => inLab(() => step('Install Spirula', chart ? deployChart : deploy)));

lab
  .command('env')
  .description('print the variables that point kubectl and spirula at the lab')
  .action(() => {
    for (const [name, value] of Object.entries(hostEnv()))
      console.log(`export ${name}='${value.replaceAll("'", "'\\''")}'`);
  });

lab
  .command('exec')
  .description('run a command in the lab, where ceph, rados, kubectl and spirula are on the PATH')
  .option('--node <name>', 'run it on that node instead')
  .argument('<program>')
  .argument('[arguments...]')
  .passThroughOptions()
  .action(async (program: string, args: string[], { node }: { node?: string }) => {
    if (node === undefined) {
      process.exitCode = await exec([program, ...args]);
      return;
    }
    const { code, stdout, stderr } = await attemptOnNode(node, [program, ...args]);
    process.stdout.write(stdout);
    process.stderr.write(stderr);
    process.exitCode = code;
  });

const disk = lab.command('disk').description('plug, pull or fail a disk');
disk.command('list').action(async () => {
  for (const { node, serial } of (await describe()).disks) console.log(`${node} ${serial}`);
});
disk
  .command('plug <node> <serial>')
  .description('a serial that was plugged before keeps its contents')
  .option('--size <GiB>', 'the size of a new disk', positive, 6)
  .option('--faulty', 'a new disk that reads as blank and fails after 32 KiB of writes')
  .action((node: string, serial: string, { size, faulty }: { size: number; faulty?: boolean }) =>
    plugDisk(node, serial, { sizeGiB: size, faulty }),
  );
disk.command('pull <serial>').description('take it out of its node').action(pullDisk);
disk.command('fail <serial>').description('make all its reads and writes fail').action(failDisk);

const volume = lab.command('volume').description('add or grow a local block PersistentVolume');
volume
  .command('add <node> <name>')
  .description('use a node whose blank disks no spec takes')
  .option('--class <name>', 'its StorageClass', 'local')
  .option('--size <GiB>', 'its size', positive, 6)
  .action((node: string, name: string, options: { class: string; size: number }) =>
    inLab(async () => console.log(await addVolume(node, name, options.class, options.size))),
  );
volume
  .command('grow')
  .description("grow a claim's volume, as a CSI resizer would")
  .argument('<claim>')
  .argument('<GiB>', 'its new size', positive)
  .action((claim: string, size: number) => inLab(() => growClaim(claim, size)));

const node = lab.command('node').description('stop or start a node');
node
  .command('stop <name>')
  .description('cut its power')
  .action(async (name: string) => {
    await ask({ do: 'stopNode', node: name });
  });
node
  .command('start <name>')
  .description('boot it again; its disks come back under other /dev names')
  .action(async (name: string) => {
    await ask({ do: 'startNode', node: name });
  });

await lab.parseAsync().catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
