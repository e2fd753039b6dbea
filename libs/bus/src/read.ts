import { type Consumer, ErrorCode, type JsMsg, NatsError } from 'nats';

export interface ReadOptions {
  /** Whether to keep waiting for new messages, instead of ending with the last stored one. */
  follow: boolean;
  signal?: AbortSignal;
}

type Reader = Pick<Consumer, 'info' | 'consume' | 'delete'>;

const maxTries = 5;

/** Yields the messages of a consumer that `open` creates for this one read. Throws if the stream goes away. */
export async function* read(open: () => Promise<Reader>, options: ReadOptions): AsyncGenerator<JsMsg> {
  for (let tries = 1, begun = false; ; tries++) {
    const consumer = await open();
    try {
      for await (const message of messagesOf(consumer, options)) {
        begun = true;
        yield message;
      }
      return;
    } catch (error) {
      // In a NATS cluster, the first pull can reach a server that has not yet heard of the new consumer.
      const unheardOf = error instanceof NatsError && error.code === String(ErrorCode.NoResponders);
      if (!unheardOf || begun || tries === maxTries) throw error;
    } finally {
      // A stream allows only so many consumers. A consumer that cannot be deleted now expires by itself.
      void consumer.delete().catch(() => {});
    }
  }
}

async function* messagesOf(consumer: Reader, { follow, signal }: ReadOptions): AsyncGenerator<JsMsg> {
  if (!follow && (await consumer.info()).num_pending === 0) return;
  const messages = await consumer.consume({ abort_on_missing_resource: true });
  const stop = (): void => messages.stop();
  signal?.addEventListener('abort', stop);
  if (signal?.aborted) stop();
  try {
    for await (const message of messages) {
      yield message;
      if (!follow && message.info.pending === 0) return;
    }
  } finally {
    signal?.removeEventListener('abort', stop);
    stop();
  }
}
