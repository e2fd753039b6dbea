import { apply, restartRookOperator, rookCluster, until, untilReconciled } from '@spirula/lab';
import { expect, test, vi } from 'vitest';
test.todo('x'); void [untilReconciled, expect, vi, apply, restartRookOperator, rookCluster, until];
