// Retention rules, with the syntax and meaning that Benji gave them.

const dayMs = 86_400_000;
const dayOf = (time: Date): number => Date.UTC(time.getFullYear(), time.getMonth(), time.getDate()) / dayMs;

/** Each numbers the periods of the local calendar. A backup goes to the first category that reaches it. */
const periods = {
  hours: (time: Date): number => Math.floor((time.getTime() - time.getMinutes() * 60_000) / 3_600_000),
  days: dayOf,
  // Day 0 was a Thursday.
  weeks: (time: Date): number => Math.floor((dayOf(time) + 3) / 7),
  months: (time: Date): number => time.getFullYear() * 12 + time.getMonth(),
  years: (time: Date): number => time.getFullYear(),
};
const calendar = Object.keys(periods) as (keyof typeof periods)[];
const categories = ['latest', ...calendar] as const;

export type Rule = Partial<Record<(typeof categories)[number], number>>;
export const defaultRule = 'latest3,hours48,days7,months12';

export class RuleError extends Error {}

export function parseRule(text: string): Rule {
  const rule: Rule = {};
  const refuse = (why: string): never => {
    throw new RuleError(`The retention rule "${text}" ${why}. Write it as ${defaultRule}.`);
  };
  for (const item of text.split(',').map((part) => part.trim())) {
    const [, name, count] =
      /^([a-z]+)(\d{1,6})$/.exec(item) ?? refuse(item ? `has no category and count in "${item}"` : 'has an empty item');
    const category =
      categories.find((known) => known === name) ??
      refuse(`names "${name}", which is not one of ${categories.join(', ')}`);
    if (category in rule) refuse(`has ${category} twice`);
    rule[category] = Number(count) || refuse(`has a count of 0 for ${category}`);
  }
  return rule;
}

/** Those of one volume's backups that the rule keeps: the latest, the oldest in each period, and any from the future. */
export function retained<T extends { time: Date }>(backups: T[], rule: Rule, now: Date): Set<T> {
  const newestFirst = backups.toSorted((a, b) => b.time.getTime() - a.time.getTime());
  // A clock that was once wrong must not push out the real latest.
  const kept = newestFirst.splice(0, newestFirst.filter(({ time }) => time > now).length + (rule.latest ?? 0));
  const oldestIn = new Map<string, T>();
  for (const backup of newestFirst) {
    const ageIn = (category: keyof typeof periods): number => periods[category](now) - periods[category](backup.time);
    const category = calendar.find((one) => ageIn(one) <= (rule[one] ?? -Infinity));
    if (category) oldestIn.set(`${category} ${ageIn(category)}`, backup);
  }
  return new Set([...kept, ...oldestIn.values()]);
}
