import { PbfReader } from 'pbf';

// Kubernetes' binary encoding of its built-in kinds. The server writes it several times faster than JSON, and a reader
// steps over what it does not want, which is most of a pod. Each object comes out as its JSON would.

/** `text` is a string that JSON leaves out when it is empty. */
type Type = 'string' | 'text' | 'number' | 'time' | 'map' | Message;

/** The fields that are read, by their numbers in Kubernetes' generated.proto. */
export interface Message {
  [field: number]: [name: string, type: Type, repeated?: 'repeated'] | undefined;
}

type Fields = Record<string, unknown>;

export const protobufType = 'application/vnd.kubernetes.protobuf';
export const isProtobuf = (contentType: unknown): boolean => String(contentType).startsWith(protobufType);
const magic = Buffer.from('k8s\0');

const timestamp: Message = { 1: ['seconds', 'number'] };
const entry: Message = { 1: ['key', 'string'], 2: ['value', 'string'] };
const listMeta: Message = { 2: ['resourceVersion', 'string'], 3: ['continue', 'text'] };
const status: Message = { 3: ['message', 'text'], 4: ['reason', 'text'], 6: ['code', 'number'] };
const typeMeta: Message = { 2: ['kind', 'string'] };

class Reader extends PbfReader {
  readonly #bytes: Buffer;

  constructor(bytes: Buffer) {
    super(bytes);
    this.#bytes = bytes;
  }

  /** Of the string or message that comes next. The library would read past the end without a word. */
  end(): number {
    const end = this.readVarint() + this.pos;
    if (this.type !== 2 || !(end <= this.length)) throw new SyntaxError('Kubernetes sent protobuf that is damaged');
    return end;
  }

  string(): string {
    const [end, start] = [this.end(), this.pos];
    this.pos = end;
    return this.#bytes.toString('utf8', start, end);
  }

  /** Calls `take` for each field. Those that it does not read are stepped over. */
  each(end: number, take: (field: number) => void): void {
    for (let field; (field = this.nextField(end));) take(field);
    if (this.pos !== end) throw new SyntaxError('Kubernetes sent protobuf that is damaged');
  }

  message(message: Message): Fields {
    const fields: Fields = {};
    this.each(this.end(), (field) => {
      const known = message[field];
      if (!known) return;
      const [name, type, repeated] = known;
      if (type === 'map') {
        const { key, value = '' } = this.message(entry);
        ((fields[name] ??= {}) as Fields)[key as string] = value;
      } else if (repeated) ((fields[name] ??= []) as unknown[]).push(this.#value(type));
      else {
        const value = this.#value(type);
        if (value !== undefined) fields[name] = value;
      }
    });
    return fields;
  }

  /** The server wraps each object in an envelope that names its kind. It may be a list, or the Status of an error. */
  object(end: number, message: Message): Fields {
    if (!magic.equals(this.#bytes.subarray(this.pos, this.pos + magic.length)))
      throw new SyntaxError('Kubernetes sent something else than protobuf');
    this.pos += magic.length;
    let [kind, object]: [string, Fields?] = [''];
    this.each(end, (field) => {
      if (field === 1) kind = this.message(typeMeta).kind as string;
      if (field !== 2) return;
      object = kind.endsWith('List')
        ? { items: [], ...this.message({ 1: ['metadata', listMeta], 2: ['items', message, 'repeated'] }) }
        : this.message(kind === 'Status' ? status : message);
    });
    if (!object) throw new SyntaxError('Kubernetes sent an empty envelope');
    return object;
  }

  #value(type: Exclude<Type, 'map'>): unknown {
    if (typeof type === 'object') return this.message(type);
    if (type === 'number') return this.readVarint(true);
    if (type !== 'time') return type === 'text' ? this.string() || undefined : this.string();
    const { seconds } = this.message(timestamp);
    return seconds === undefined ? undefined : new Date(Number(seconds) * 1000).toISOString().replace('.000', '');
  }
}

export function decodeReply(bytes: Buffer, message: Message): unknown {
  return new Reader(bytes).object(bytes.length, message);
}

/** One frame of a watch, without its length. */
export function decodeEvent(bytes: Buffer, message: Message): unknown {
  const reader = new Reader(bytes);
  const event: Fields = {};
  reader.each(bytes.length, (field) => {
    if (field === 1) event.type = reader.string();
    if (field === 2) reader.each(reader.end(), () => (event.object = reader.object(reader.end(), message)));
  });
  return event;
}
