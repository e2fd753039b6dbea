import { messageOf, readEnv, version } from '@spirula/runtime';
import { z } from 'zod';

/** A tracing span that has already ended. */
export interface Span {
  name: string;
  traceId: string;
  spanId: string;
  parentId?: string;
  start: Date;
  end: Date;
  attributes: Record<string, string | number[] | undefined>;
  error?: unknown;
}

export interface Tracer {
  record(span: Span): void;
  close(): Promise<void>;
}

/**
 * Returns a tracer, or undefined unless OpenTelemetry's own environment variables name a collector. The OpenTelemetry
 * SDK is loaded only if they do.
 */
export async function startTracer(service: string): Promise<Tracer | undefined> {
  const url = z.url().optional();
  const env = readEnv({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url });
  if (!env.OTEL_EXPORTER_OTLP_ENDPOINT && !env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT) return undefined;
  const { api, BatchSpanProcessor, OTLPTraceExporter, resourceFromAttributes, TracerProvider } =
    await import('./otel.ts');

  // Events name their span before it has ended, so the ids are Spirula's and not the SDK's.
  let ids = { traceId: '', spanId: '' };
  const provider = new TracerProvider({
    resource: resourceFromAttributes({ 'service.name': `spirula-${service}`, 'service.version': version }),
    idGenerator: { generateTraceId: () => ids.traceId, generateSpanId: () => ids.spanId },
    spanProcessors: [new BatchSpanProcessor({ exporter: new OTLPTraceExporter() })],
  });
  const tracer = provider.getTracer('spirula', version);
  return {
    record({ name, traceId, spanId, parentId, start, end, attributes, error }): void {
      ids = { traceId, spanId };
      const parent = { traceId, spanId: parentId ?? '', traceFlags: api.TraceFlags.SAMPLED };
      const context = parentId ? api.trace.setSpanContext(api.ROOT_CONTEXT, parent) : api.ROOT_CONTEXT;
      const span = tracer.startSpan(name, { startTime: start, attributes }, context);
      if (error !== undefined) span.setStatus({ code: api.SpanStatusCode.ERROR, message: messageOf(error) });
      span.end(end);
    },
    close: () => provider.shutdown().catch(() => {}),
  };
}
