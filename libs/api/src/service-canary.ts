import { z } from 'zod';
import { journalStatus } from './journal.ts';
import { apiVersion, type Kind, Metadata, Time } from './kind.ts';

/** The services that can have a canary. The canary controller cannot, since it would have to judge itself. */
export const canaryServices = [
  'watcher',
  'provisioner',
  'health-monitor',
  'remover',
  'crypt-close',
  'rescheduler',
  'rook-migrator',
  'maintainer',
] as const;

const fixed = {
  'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'cannot be changed: delete it, and start another' }],
};

export const ServiceCanarySpec = z.object({
  service: z.enum(canaryServices).describe('The service, after which it must be named.'),
  image: z
    .string()
    .max(512)
    .regex(/^\S+$/)
    .meta({ ...fixed, description: 'The image to try.' }),
  steps: z
    .array(z.int().min(1).max(100))
    .min(1)
    .max(10)
    .default([10, 50, 100])
    .meta({
      description: 'The percentage of keys that it gets in each step, rising.',
      'x-kubernetes-validations': [{ rule: 'self.isSorted()', message: 'must rise' }],
    }),
  shadow: z
    .boolean()
    .default(false)
    .meta({ ...fixed, description: "It only decides, on stable's facts, and can write nothing." }),
  replicas: z.int().min(1).max(20).default(1).describe('Its pods. Read once, at the start.'),
  limits: z
    .object({
      stepSeconds: z.int().min(1).default(120).describe('The least time in each step.'),
      minPasses: z.int().min(1).default(20).describe('The least work that it must have done in each step.'),
      errorPercent: z
        .int()
        .min(0)
        .max(100)
        .default(5)
        .describe("How far its share of failed passes may exceed stable's."),
      latencyRatio: z.number().min(1).default(3).describe("How many times as long as stable's its passes may take."),
      startSeconds: z.int().min(1).default(120).describe('How long a pod may take to become ready.'),
    })
    .prefault({})
    .meta({ default: {}, description: 'What it is judged by.' }),
  promote: z.boolean().optional().describe('Skips the remaining steps, once it runs and nothing speaks against it.'),
  abort: z.boolean().optional().describe('Rolls it back.'),
});
export type ServiceCanarySpec = z.infer<typeof ServiceCanarySpec>;

const TrackFigures = z.object({ passes: z.int(), errors: z.int(), meanMs: z.int() });
export type TrackFigures = z.infer<typeof TrackFigures>;

export const ServiceCanaryStatus = z.object({
  ...journalStatus,
  phase: z
    .enum(['Starting', 'Running', 'Promoting', 'Promoted', 'RolledBack', 'Refused'])
    .optional()
    .describe('Where it is.'),
  since: Time.optional().describe('When that phase, or its last step, began.'),
  weight: z.int().optional().describe('The percentage of keys that it has now.'),
  weights: z
    .array(z.object({ percent: z.int(), since: Time }))
    .optional()
    .describe('Each step so far.'),
  previousImage: z.string().optional().describe("Stable's image when it began."),
  stable: TrackFigures.optional().describe("Stable's work since it began."),
  canary: TrackFigures.optional().describe('Its own. For a shadow, a pass is a decision.'),
  unserved: z
    .object({ since: Time, passes: z.int() })
    .optional()
    .describe('Present while hints wait for it and it finishes none.'),
  differences: z.int().optional().describe('Decisions in which the shadow differed.'),
  unshared: z.int().optional().describe('Decisions whose facts were too large to send to the shadow.'),
  examples: z
    .array(z.object({ key: z.string(), stable: z.string(), shadow: z.string(), at: Time }))
    .optional()
    .describe('The last few differences.'),
  verdict: z.string().optional().describe('Why it was promoted, rolled back or refused, in one word.'),
});
export type ServiceCanaryStatus = z.infer<typeof ServiceCanaryStatus>;

const schema = z.object({ metadata: Metadata, spec: ServiceCanarySpec, status: ServiceCanaryStatus.default({}) });
export type ServiceCanary = z.infer<typeof schema>;
export const ServiceCanary: Kind<ServiceCanary> = {
  apiVersion,
  kind: 'ServiceCanary',
  plural: 'servicecanaries',
  schema,
};

export const hasEnded = ({ status }: ServiceCanary): boolean =>
  status.phase === 'Promoted' || status.phase === 'RolledBack' || status.phase === 'Refused';
