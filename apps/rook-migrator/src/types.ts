import type { OsdOperationStatus } from '@spirula/api';

/** One OSD that a handover moves from one tool to the other. */
export type Move = NonNullable<OsdOperationStatus['moves']>[number];
