// OpenTelemetry is imported in a module of its own, so that a service without a collector never loads it.
export * as api from '@opentelemetry/api';
export { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
export { resourceFromAttributes } from '@opentelemetry/resources';
export { BatchSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
