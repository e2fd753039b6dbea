import type { Kind } from '@spirula/api';
import { BareDeployment, Pod } from './kinds.ts';
import type { Message } from './protobuf.ts';

// Where the fields of a kind's schema are in protobuf. Kubernetes never gives a number another meaning.

const metadata: Message = {
  1: ['name', 'text'],
  3: ['namespace', 'text'],
  5: ['uid', 'text'],
  6: ['resourceVersion', 'text'],
  7: ['generation', 'number'],
  8: ['creationTimestamp', 'time'],
  9: ['deletionTimestamp', 'time'],
  11: ['labels', 'map'],
  12: ['annotations', 'map'],
  14: ['finalizers', 'string', 'repeated'],
};

const condition = (message: number): Message => ({
  1: ['type', 'string'],
  2: ['status', 'string'],
  [message]: ['message', 'text'],
});

const containerState: Message = {
  1: ['waiting', { 1: ['reason', 'text'], 2: ['message', 'text'] }],
  3: ['terminated', { 1: ['exitCode', 'number'], 3: ['reason', 'text'], 4: ['message', 'text'] }],
};
const containerStatus: Message = {
  2: ['state', containerState],
  3: ['lastState', containerState],
  5: ['restartCount', 'number'],
};
const podStatus: Message = {
  1: ['phase', 'text'],
  2: ['conditions', condition(6), 'repeated'],
  3: ['message', 'text'],
  8: ['containerStatuses', containerStatus, 'repeated'],
  10: ['initContainerStatuses', containerStatus, 'repeated'],
};

const template: Message = {
  1: ['metadata', { 12: ['annotations', 'map'] }],
  2: ['spec', { 2: ['containers', { 2: ['image', 'text'] }, 'repeated'] }],
};
const deploymentSpec: Message = { 1: ['replicas', 'number'], 3: ['template', template] };
const deploymentStatus: Message = {
  1: ['observedGeneration', 'number'],
  2: ['replicas', 'number'],
  6: ['conditions', condition(5), 'repeated'],
};

/** The kinds of which there is one for each OSD. Any other is read as JSON. */
export const messages: ReadonlyMap<Kind, Message> = new Map<Kind, Message>([
  [Pod, { 1: ['metadata', metadata], 2: ['spec', { 10: ['nodeName', 'text'] }], 3: ['status', podStatus] }],
  [BareDeployment, { 1: ['metadata', metadata], 2: ['spec', deploymentSpec], 3: ['status', deploymentStatus] }],
]);
