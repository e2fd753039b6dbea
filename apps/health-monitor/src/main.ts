import { runWorker } from '@spirula/service';
import { Monitor } from './monitor.ts';

await runWorker('health-monitor', (context) => {
  const monitor = new Monitor(context);
  return (key) => monitor.poll(key);
});
