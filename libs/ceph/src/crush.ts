import type { CrushRules, OsdTree, Pool } from './replies.ts';

type Item = OsdTree['nodes'][number];

/** The CRUSH hierarchy and its rules. */
export class Crush {
  /** The replies from which this object was built. */
  readonly source: [OsdTree, CrushRules];
  readonly #byId: Map<number, Item>;
  readonly #parents: Map<number, Item>;
  readonly #rules: CrushRules;

  constructor({ nodes }: OsdTree, rules: CrushRules) {
    this.source = [{ nodes }, rules];
    this.#byId = new Map(nodes.map((item) => [item.id, item]));
    this.#parents = new Map(nodes.flatMap((item) => item.children.map((child) => [child, item])));
    this.#rules = rules;
  }

  /**
   * Returns an OSD's CRUSH weight in TiB, or undefined for an OSD that has never booted and so is not in the CRUSH
   * tree.
   */
  weightOf(osd: number): number | undefined {
    return this.#byId.get(osd)?.crush_weight;
  }

  hostOf(osd: number): string | undefined {
    return this.#above(osd).find(({ type }) => type === 'host')?.name;
  }

  classOf(osd: number): string | undefined {
    return this.#byId.get(osd)?.device_class;
  }

  hasRule(name: string): boolean {
    return this.#rules.some(({ rule_name }) => rule_name === name);
  }

  /** Whether the rule of any pool takes only the OSDs of one of these classes. */
  selectsClass(pools: Pool[], ...classes: (string | undefined)[]): boolean {
    return this.#rules
      .filter(({ rule_id }) => pools.some(({ crush_rule }) => crush_rule === rule_id))
      .some(({ steps }) => steps.some(({ item_name }) => classes.some((one) => item_name?.endsWith(`~${one}`))));
  }

  /**
   * Whether a PG's copy on `from` may go to `to` under any rule that the PG obeys now. That is so if `to` has the same
   * root and a class that the rule takes, and if none of the PG's other OSDs lies closer to either of the two than they
   * do to each other. So copies that share a bucket are not parted, and no others come to share one.
   */
  mayExchange(pool: Pool, osds: number[], from: number, to: number): boolean {
    const closeness = (one: number, other: number): number =>
      new Set(this.#above(one)).intersection(new Set(this.#above(other))).size;
    const [shared, classes] = [closeness(from, to), [this.classOf(from), this.classOf(to)]];
    return (
      shared > 0 &&
      osds.every((osd) => osd === from || Math.max(closeness(osd, from), closeness(osd, to)) <= shared) &&
      (classes[0] === classes[1] || !this.selectsClass([pool], ...classes))
    );
  }

  /** Returns an OSD's CRUSH location, in the form that ceph-osd must be given so that the OSD stays there. */
  locationOf(osd: number): string {
    return this.#above(osd)
      .toReversed()
      .map(({ type, name }) => `${type}=${name}`)
      .join(' ');
  }

  osdsOn(host: string): number[] {
    return (this.#host(host)?.children ?? []).filter((id) => id >= 0).toSorted((a, b) => a - b);
  }

  /** Whether a host bucket is empty and no CRUSH rule names it. */
  isSpent(host: string): boolean {
    const named = this.#rules.some(({ steps }) => steps.some(({ item_name }) => item_name?.split('~')[0] === host));
    return this.#host(host)?.children.length === 0 && !named;
  }

  /** The smallest bucket above an OSD that any pool spreads its copies over, and at least its host. */
  failureDomainOf(osd: number, pools: Pool[]): string {
    const types = this.#rules
      .filter(({ rule_id }) => pools.some(({ crush_rule }) => crush_rule === rule_id))
      .flatMap(({ steps }) => steps.findLast(({ op }) => op.startsWith('choose'))?.type ?? []);
    const above = this.#above(osd);
    const bucket = (types.includes('osd') ? undefined : above.find(({ type }) => types.includes(type))) ?? above[0];
    return bucket ? `${bucket.type} ${bucket.name}` : `osd.${osd}`;
  }

  /** Maps each OSD that a rule can reach to the bucket of this type that contains the OSD. */
  bucketsOfType(typeId: number, ruleId: number): Map<number, { id: number; name: string }> {
    const steps = this.#rules.find(({ rule_id }) => rule_id === ruleId)?.steps ?? [];
    const roots = steps.flatMap(({ item_name }) => item_name?.split('~')[0] ?? []);
    const buckets = [...this.#byId.values()]
      .filter(({ name }) => roots.includes(name))
      .flatMap((root) => this.#within(root))
      .filter(({ type_id }) => type_id === typeId);
    return new Map(
      buckets.flatMap((bucket) => {
        const site = { id: bucket.id, name: bucket.name };
        return this.#within(bucket).flatMap(({ id }) => (id >= 0 ? [[id, site] as const] : []));
      }),
    );
  }

  /** An item, and all that lies below it. */
  #within(item: Item): Item[] {
    return [item, ...item.children.flatMap((id) => this.#byId.get(id) ?? []).flatMap((child) => this.#within(child))];
  }

  #host(name: string): Item | undefined {
    return this.#byId.values().find((item) => item.type === 'host' && item.name === name);
  }

  #above(id: number): Item[] {
    const parent = this.#parents.get(id);
    return parent ? [parent, ...this.#above(parent.id)] : [];
  }
}
