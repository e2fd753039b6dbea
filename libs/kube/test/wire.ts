import { PbfWriter } from 'pbf';

/** A field of a protobuf message: a number, or a string or message made of these parts. */
export function field(number: number, ...parts: [number] | (string | Buffer)[]): Buffer {
  const writer = new PbfWriter();
  if (typeof parts[0] === 'number') writer.writeVarintField(number, parts[0]);
  else writer.writeBytesField(number, Buffer.concat((parts as string[]).map((part) => Buffer.from(part))));
  return Buffer.from(writer.finish());
}

export const envelope = (kind: string, ...fields: Buffer[]): Buffer =>
  Buffer.concat([Buffer.from('k8s\0'), field(1, field(2, kind)), field(2, ...fields)]);

export function frame(type: string, object: Buffer): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(4), field(1, type), field(2, field(1, object))]);
  bytes.writeUInt32BE(bytes.length - 4);
  return bytes;
}
