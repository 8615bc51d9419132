// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A profile's samples, and their sums under a filter.
 *
 * A cell sums the samples of one event, bucket of time, context and node. A context has one value of
 * each facet, such as its thread and its CPU.
 */
/* global KINDS, naturalOrder, sumOnce */
/* exported Samples */

const STATES = ["running", "irq", "softirq", "runnable", "steal", "blocked", "sleeping", "idle", "unknown"];
/* What colour tells apart in a lane, from its bottom to its top. */
const TONES = [...KINDS, ...STATES];
const MOST_NAMED_LANES = 16;

class Samples {
  constructor(data) {
    const { read, cells, tree, events, from, to, bucketTime } = data;
    Object.assign(this, { tree, events, from, to, bucketTime, buckets: data.buckets, facets: {} });
    for (const [key, values] of Object.entries(data.facets)) this.facets[key] = { values, of: read(data.contexts) };
    const [node, event, bucket, context, samples] = Array.from({ length: 5 }, () => read(cells));
    for (let i = 1; i < cells; i++) node[i] += node[i - 1];
    this.cells = { node, event, bucket, context, samples, weight: read(cells, Float64Array) };
  }

  /* Buckets are aligned to the start of the recording, so the first and the last may be short. */
  startOf(bucket) {
    return Math.min(Math.max((Math.floor(this.from / this.bucketTime) + bucket) * this.bucketTime, this.from), this.to);
  }

  bucketAt(time) {
    const bucket = Math.floor(time / this.bucketTime) - Math.floor(this.from / this.bucketTime);
    return Math.min(Math.max(bucket, 0), this.buckets - 1);
  }

  /* For each context, whether it has the values that `chosen` has for some facets. */
  contextsWith(chosen) {
    const passes = new Uint8Array(this.facets.cpu.of.length).fill(1);
    for (const [key, { values, of }] of Object.entries(this.facets)) {
      const wanted = values.indexOf(chosen[key]);
      if (wanted >= 0) of.forEach((value, context) => passes[context] &= value === wanted);
    }
    return passes;
  }

  valuesOf(key, chosen = {}) {
    const { values, of } = this.facets[key];
    const passes = this.contextsWith(chosen);
    return [...new Set(of.filter((_, context) => passes[context]))].map((value) => values[value]).sort(naturalOrder);
  }

  /* `window` is a half-open range of buckets, or null. */
  sum(filter, window) {
    const { parent, functionOf, functions } = this.tree;
    const { event, bucket, context, node, weight, samples } = this.cells;
    const passes = this.contextsWith(filter);
    const [from, to] = window || [0, this.buckets];
    const self = new Float64Array(parent.length);
    const rows = functions.map((fn) => ({ fn, self: 0, total: 0, samples: 0 }));
    for (let i = 0; i < node.length; i++) {
      if (event[i] !== filter.event || !passes[context[i]] || bucket[i] < from || bucket[i] >= to) continue;
      const row = rows[functionOf[node[i]]];
      self[node[i]] += weight[i];
      row.self += weight[i];
      row.samples += samples[i];
    }
    const total = self.slice();
    for (let at = parent.length - 1; at > 0; at--) total[parent[at]] += total[at];
    sumOnce(this.tree, total, rows.length, (at) => functionOf[at]).forEach((sum, id) => rows[id].total = sum);
    return {
      self, total, rows, weight: total[0], event: this.events[filter.event],
      samples: rows.reduce((sum, row) => sum + row.samples, 0),
    };
  }

  /* Each event's weight in each bucket. */
  counters(filter) {
    const { event, bucket, context, weight } = this.cells;
    const passes = this.contextsWith(filter);
    const counters = this.events.map(() => new Float64Array(this.buckets));
    for (let i = 0; i < event.length; i++) if (passes[context[i]]) counters[event[i]][bucket[i]] += weight[i];
    return counters;
  }

  /* For each context, its state's tone, or -1 if the kind of its code says more. */
  stateTones({ hasWaits }) {
    const { values, of } = this.facets.state;
    const tones = values.map((state) => STATES.includes(state) ? state : "unknown")
      .map((state) => hasWaits || !["running", "unknown"].includes(state) ? TONES.indexOf(state) : -1);
    return Int8Array.from(of, (value) => tones[value]);
  }

  /* The values of a facet that have samples. Those that do the most besides sleeping come first. */
  busiest(filter, key, passes, tones) {
    const { event, context, weight } = this.cells;
    const { values, of } = this.facets[key];
    const busy = new Float64Array(values.length), seen = new Uint8Array(values.length);
    const asleep = TONES.indexOf("sleeping");
    for (let i = 0; i < event.length; i++) {
      if (event[i] !== filter.event || !passes[context[i]]) continue;
      seen[of[context[i]]] = 1;
      if (tones[context[i]] < asleep) busy[of[context[i]]] += weight[i];
    }
    return [...values.keys()].filter((value) => seen[value]).sort((a, b) => busy[b] - busy[a]);
  }

  /* A lane for each value of a facet. Its `parts` map a colour to its weight in each bucket. */
  lanes(filter, key) {
    const { event, bucket, context, node, weight } = this.cells;
    const { values, of } = this.facets[key];
    const passes = this.contextsWith(filter), tones = this.stateTones(this.events[filter.event]);
    const kinds = this.tree.functions.map((fn) => TONES.indexOf(fn.kind));
    const ranked = this.busiest(filter, key, passes, tones);
    const others = key !== "cpu" && ranked.length > MOST_NAMED_LANES ? ranked.splice(MOST_NAMED_LANES - 1) : [];
    const lanes = ranked.sort((a, b) => naturalOrder(values[a], values[b])).map((id) => ({ value: values[id], ids: [id] }));
    if (others.length) lanes.push({ others: others.length, ids: others });
    const sums = lanes.map(() => TONES.map(() => null)), sumsOf = values.map(() => null);
    lanes.forEach(({ ids }, lane) => ids.forEach((id) => sumsOf[id] = sums[lane]));
    for (let i = 0; i < event.length; i++) {
      if (event[i] !== filter.event || !passes[context[i]]) continue;
      const lane = sumsOf[of[context[i]]];
      const tone = tones[context[i]] < 0 ? kinds[this.tree.functionOf[node[i]]] : tones[context[i]];
      (lane[tone] || (lane[tone] = new Float64Array(this.buckets)))[bucket[i]] += weight[i];
    }
    return {
      colours: TONES.filter((_, tone) => sums.some((lane) => lane[tone])),
      lanes: lanes.map((lane, i) => ({ ...lane, parts: sums[i].flatMap((cells, tone) => cells ? [[TONES[tone], cells]] : []) })),
    };
  }
}
