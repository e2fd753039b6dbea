import { type Findings, later, readMap, type Values } from './reader.ts';
import { flag, whole } from './scalars.ts';

const probeFields = {
  initialDelaySeconds: whole(0),
  periodSeconds: whole(0),
  timeoutSeconds: whole(0),
  failureThreshold: whole(0),
  successThreshold: whole(0),
  terminationGracePeriodSeconds: whole(0),
};
export type ProbeTimes = Values<typeof probeFields>;

/** A probe that is disabled is absent. */
export interface Probes {
  livenessProbe?: ProbeTimes;
  startupProbe?: ProbeTimes;
}

/** The defaults are Rook's. An OSD may take two hours to start, because it may have to check its store first. */
const defaults = {
  livenessProbe: { initialDelaySeconds: 10, timeoutSeconds: 5 },
  startupProbe: { initialDelaySeconds: 10, timeoutSeconds: 5, periodSeconds: 10, failureThreshold: 720 },
};

/** A probe's handler is silently ignored, as it is in Rook. */
const handlers = { exec: '', httpGet: '', tcpSocket: '', grpc: '' };

/** Reads the entries for OSDs in Rook's `healthCheck`. */
export function readProbes(raw: unknown, path: string, found: Findings): Probes {
  const kinds = readMap(raw, path, { livenessProbe: later, startupProbe: later }, found, {
    daemonHealth: '',
    muteHealthWarning: '',
  });
  const read = (kind: keyof Probes): ProbeTimes | undefined => {
    const { osd } = readMap(kinds[kind], `${path}.${kind}`, { osd: later }, found, { mon: '', mgr: '', mds: '' });
    const { disabled, probe } = readMap(osd, `${path}.${kind}.osd`, { disabled: flag, probe: later }, found);
    const times = readMap(probe, `${path}.${kind}.osd.probe`, probeFields, found, handlers);
    // As in Kubernetes, zero means that a field is not set.
    const stated = Object.entries(times).filter(([, value]) => value !== 0);
    return disabled ? undefined : { ...defaults[kind], ...Object.fromEntries(stated) };
  };
  return { livenessProbe: read('livenessProbe'), startupProbe: read('startupProbe') };
}
