import { constants } from 'node:os';
import { promisify } from 'node:util';
import koffi from 'koffi';
import { CephError } from './rados.ts';

// This file has the queries that no monitor or manager command answers. Each takes a connected rados_t.

export interface RbdImage {
  pool: string;
  /** The RADOS namespace. It is empty for the pool's default one. */
  namespace: string;
  name: string;
}

/** A client that has an image open for writing. Ceph forgets one that it has not heard from for 30 s. */
export interface Watcher {
  /** The client's address and nonce, as in 192.0.2.1:0/3710147553. The OSDs compare the blocklist with this value. */
  client: string;
  /**
   * Whether the client is the kernel's RBD driver, and not a program such as rbd-nbd, rbd-mirror or Ceph-CSI's
   * controller.
   */
  kernel: boolean;
}

export const imageSpec = ({ pool, namespace, name }: RbdImage): string =>
  [pool, namespace, name].filter(Boolean).join('/');

/** The kernel's watch cookies start at this value. A librados cookie is a memory address, which is far lower. */
const firstKernelCookie = 0xffff_0000_0000_0000n;

type Call = (...args: unknown[]) => number;
type AsyncCall = (...args: unknown[]) => Promise<number>;
interface Library {
  watcher: ReturnType<typeof koffi.struct>;
  getAddresses: Call;
  free: Call;
  setNamespace: Call;
  freeWatchers: Call;
  openPool: AsyncCall;
  closePool: AsyncCall;
  stat: AsyncCall;
  openImage: AsyncCall;
  closeImage: AsyncCall;
  listWatchers: AsyncCall;
}

function loadLibrary(): Library {
  const [rados, rbd] = [koffi.load('librados.so.2'), koffi.load('librbd.so.1')];
  const inPool = (library: typeof rbd, prototype: string): AsyncCall =>
    promisify(library.func(prototype).async) as AsyncCall;
  return {
    watcher: koffi.struct({ addr: 'const char *', id: 'int64_t', cookie: 'uint64_t' }),
    getAddresses: rados.func('int rados_getaddrs(void *, _Out_ void **)'),
    free: rados.func('void rados_buffer_free(void *)'),
    setNamespace: rados.func('void rados_ioctx_set_namespace(void *, const char *)'),
    freeWatchers: rbd.func('void rbd_watchers_list_cleanup(void *, size_t)'),
    openPool: inPool(rados, 'int rados_ioctx_create(void *, const char *, _Out_ void **)'),
    closePool: inPool(rados, 'void rados_ioctx_destroy(void *)'),
    stat: inPool(rados, 'int rados_stat(void *, const char *, void *, void *)'),
    openImage: inPool(rbd, 'int rbd_open_read_only(void *, const char *, _Out_ void **, const char *)'),
    closeImage: inPool(rbd, 'int rbd_close(void *)'),
    listWatchers: inPool(rbd, 'int rbd_watchers_list(void *, void *, _Inout_ size_t *)'),
  };
}

let loaded: Library | undefined;

/** The address and nonce by which Ceph knows this very connection. */
export function ownClient(cluster: unknown): string {
  const library = (loaded ??= loadLibrary());
  const text = [null];
  const code = library.getAddresses(cluster, text);
  if (code < 0) throw new CephError('Asking librados for its address', code);
  const client = koffi.decode(text[0], 'char', -1) as string;
  library.free(text[0]);
  return client;
}

/**
 * Lists an image's watchers. Throws ENOENT if there is no such pool or image. The image is opened read-only, so this
 * call adds no watcher of its own.
 */
export async function listWatchers(cluster: unknown, image: RbdImage): Promise<Watcher[]> {
  const library = (loaded ??= loadLibrary());
  const check = (code: number): void => {
    if (code < 0) throw new CephError(`Listing the watchers of ${imageSpec(image)}`, code);
  };
  const [pool, opened] = [[null], [null]];
  check(await library.openPool(cluster, image.pool, pool));
  try {
    library.setNamespace(pool[0], image.namespace);
    // The id object is checked first. For a missing image, librbd would go on to look for a format 1 image, and report
    // that this key may not read it.
    check(await library.stat(pool[0], `rbd_id.${image.name}`, null, null));
    check(await library.openImage(pool[0], image.name, opened, null));
    return await watchersOf(library, opened[0], check).finally(() => library.closeImage(opened[0]));
  } finally {
    await library.closePool(pool[0]);
  }
}

async function watchersOf(
  library: Library,
  image: unknown,
  check: (code: number) => void,
  room = 8,
): Promise<Watcher[]> {
  const [list, count] = [koffi.alloc(library.watcher, room) as unknown, [room]];
  try {
    const code = await library.listWatchers(image, list, count);
    const length = Number(count[0]);
    if (code === -constants.errno.ERANGE) return await watchersOf(library, image, check, length);
    check(code);
    if (length === 0) return [];
    const found = koffi.decode(list, library.watcher, length) as { addr: string; cookie: number | bigint }[];
    library.freeWatchers(list, length);
    return found.map(({ addr, cookie }) => ({ client: addr, kernel: BigInt(cookie) >= firstKernelCookie }));
  } finally {
    koffi.free(list);
  }
}
