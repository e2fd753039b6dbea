import { type CommonStatus, reconcileStatusOf } from '@spirula/api';

export function stateView(status: CommonStatus): {
  state: string;
  reason: string;
  message: string;
  waiting: CommonStatus['waiting'];
} {
  const unseen = {
    state: 'Unknown',
    reason: 'NotSeen',
    message: "No service has looked at it yet. Check that Spirula's services are running.",
  };
  const { state, reason, message } = reconcileStatusOf(status) ?? unseen;
  return { state, reason, message, waiting: status.waiting };
}
