import { z } from 'zod';

/** A span of time that comes back every week. */
export interface TimeWindow {
  /** The days on which it opens, with Monday as 0. */
  days: number[];
  /** When it opens, in minutes after midnight. */
  opens: number;
  /** How long it stays open, which may be into the next day. */
  minutes: number;
}

const dayNames = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];
const dayMinutes = 24 * 60;
const weekMinutes = 7 * dayMinutes;

const dayOf = (word: string): number => dayNames.findIndex((name) => word.length >= 3 && name.startsWith(word));

function parseDays(text: string): number[] | undefined {
  const ranges = text.split(',').map((range) => range.split('-').map(dayOf));
  if (ranges.some((range) => range.length > 2 || range.includes(-1))) return undefined;
  return ranges.flatMap(([first = 0, last = first]) =>
    Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, index) => (first + index) % 7),
  );
}

function parseTime(text: string): number {
  const [, hours, minutes] = /^(\d\d?):([0-5]\d)$/.exec(text) ?? [];
  const time = Number(hours) * 60 + Number(minutes);
  return time <= dayMinutes ? time : NaN;
}

function parseWindow(text: string): TimeWindow | undefined {
  const plain = text
    .toLowerCase()
    .replaceAll(/\s*([-,])\s*/g, '$1')
    .trim();
  const [whole, dayList, from = '0:00', until = '24:00'] = /^([a-z,-]+)?\s*(?:([\d:]+)-([\d:]+))?$/.exec(plain) ?? [];
  const days = parseDays(dayList ?? 'mon-sun');
  const [opens, closes] = [parseTime(from), parseTime(until)];
  const minutes = closes > opens ? closes - opens : closes - opens + dayMinutes;
  return whole && days && opens !== closes && minutes > 0 ? { days, opens, minutes } : undefined;
}

const windowForm = 'Expected days, hours or both, such as "Mon-Fri 22:00-06:00", "Sat,Sun" or "01:00-05:00"';

export const timeWindow = z.string(windowForm).transform((text, context): TimeWindow => {
  const parsed = parseWindow(text);
  if (!parsed) context.addIssue(`${windowForm}, found "${text}"`);
  return parsed ?? z.NEVER;
});

const clockIn = (zone: string): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat('en-US', {
    timeZone: zone,
    weekday: 'long',
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
  });

export const timeZone = z.string().refine((zone) => {
  try {
    return Boolean(clockIn(zone));
  } catch {
    return false;
  }
}, 'Expected a time zone such as UTC or Europe/Berlin');

/**
 * Returns the day and time at which the next window opens, such as "Friday 22:00". Returns undefined if a window is open
 * now, or if there are no windows. The times are those of the clock in the zone, so they follow daylight saving time.
 */
export function nextOpening(windows: TimeWindow[], zone: string, now: number): string | undefined {
  if (windows.length === 0) return undefined;
  const parts = Object.fromEntries(
    clockIn(zone)
      .formatToParts(now)
      .map(({ type, value }) => [type, value]),
  );
  const minute = dayOf(parts.weekday?.toLowerCase() ?? '') * dayMinutes + parseTime(`${parts.hour}:${parts.minute}`);
  const spans = windows.flatMap(({ days, opens, minutes }) =>
    days.map((day) => ({ minutes, sinceOpening: (minute - day * dayMinutes - opens + 2 * weekMinutes) % weekMinutes })),
  );
  if (spans.some(({ minutes, sinceOpening }) => sinceOpening < minutes)) return undefined;
  const next = (minute + weekMinutes - Math.max(...spans.map(({ sinceOpening }) => sinceOpening))) % weekMinutes;
  const day = dayNames[Math.floor(next / dayMinutes)] ?? '';
  const time = [Math.floor((next % dayMinutes) / 60), next % 60].map((part) => String(part).padStart(2, '0'));
  return `${day.charAt(0).toUpperCase()}${day.slice(1)} ${time.join(':')}`;
}
