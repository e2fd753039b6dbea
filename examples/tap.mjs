// A read-only tap: it replays every stored event and then follows new ones. It needs "npm install nats".
import { connect } from 'nats';

const { SPIRULA_NATS_URL, SPIRULA_NATS_PASSWORD, SPIRULA_NATS_CA } = process.env;
const connection = await connect({
  servers: SPIRULA_NATS_URL,
  user: 'tap',
  pass: SPIRULA_NATS_PASSWORD,
  inboxPrefix: '_INBOX.tap',
  tls: { caFile: SPIRULA_NATS_CA },
  maxReconnectAttempts: -1,
});

// A consumer without a name is this tap's own, and takes nothing from anyone.
const events = await connection.jetstream().consumers.get('SPIRULA_EVENTS');
for await (const message of await events.consume()) {
  const { time, type, data } = message.json();
  console.log(time, type, data.requester, data.message);
}
