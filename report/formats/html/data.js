// SPDX-License-Identifier: GPL-2.0-or-later
/* The profile that html.c wrote into the page, and its sums under a filter. */
/* exported KINDS, ROOT_KIND, loadProfile, summarize, formatCount, formatPercent, formatTime, formatWeight */

const KINDS = ["user", "kernel", "hypervisor", "guest", "firmware", "root"];
const ROOT_KIND = KINDS.indexOf("root");

const formatCount = (count) => Math.round(count).toLocaleString("en-US");
const formatPercent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
const formatWeight = (weight, event) =>
  event.unit === "ns" ? formatTime(weight) : `${formatCount(weight)} ${event.unit}`;

function formatTime(ns) {
  const [size, unit] = [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"]].find(([least]) => ns >= least) || [1e3, "µs"];
  return ns ? `${Number((ns / size).toPrecision(4))} ${unit}` : "0";
}

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/* Returns a function that reads the next column of varints. Weights need more than 32 bits. */
function columnReader(bytes) {
  let at = 0;
  return (Type, count, first = 0) => {
    const column = new Type(first + count);
    for (let i = first; i < column.length; i++) {
      let value = 0, scale = 1, byte;
      do {
        byte = bytes[at++];
        value += (byte & 127) * scale;
        scale *= 128;
      } while (byte & 128);
      column[i] = value;
    }
    return column;
  };
}

/* Links each node to its children, and marks those whose function is also further up their stack. */
function linkTree(profile) {
  const { parent, functionOf } = profile;
  const child = profile.firstChild = new Uint32Array(parent.length);
  const sibling = profile.nextSibling = new Uint32Array(parent.length);
  const recurs = profile.recurs = new Uint8Array(parent.length);
  const open = new Uint32Array(profile.functions.length);
  for (let node = 1; node < parent.length; node++) {
    parent[node] = parent[node] && node - parent[node];
    sibling[node] = child[parent[node]];
    child[parent[node]] = node;
  }
  for (let node = child[0]; node;) {
    recurs[node] = open[functionOf[node]]++ > 0;
    if (child[node]) {
      node = child[node];
      continue;
    }
    for (open[functionOf[node]]--; node && !sibling[node]; open[functionOf[node]]--) node = parent[node];
    node = sibling[node];
  }
}

async function loadProfile() {
  const profile = JSON.parse(document.getElementById("names").textContent);
  const read = columnReader(await unpack(document.getElementById("numbers").textContent));
  profile.functions = profile.functions.map(([name, image, kind], id) => ({ id, name, image, kind }));
  /* Node 0 is the root of all. */
  profile.parent = read(Uint32Array, profile.nodes, 1);
  profile.functionOf = read(Uint32Array, profile.nodes, 1);
  for (const name of ["event", "bucket", "context", "node", "samples"]) profile[name] = read(Uint32Array, profile.cells);
  profile.weight = read(Float64Array, profile.cells);
  profile.buckets = profile.bucket.reduce((most, bucket) => Math.max(most, bucket + 1),
    Math.max(Math.ceil(profile.duration / profile.bucketTime), 1));
  linkTree(profile);
  return profile;
}

/* The timeline has a lane for each CPU or, where none is known, for each domain. */
function findLanes(profile, passes) {
  const nameOf = (context) => context.cpu === null ? context.domain : `CPU ${context.cpu}`;
  const names = [...new Set(profile.contexts.filter((_, id) => passes[id]).map(nameOf))]
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const lanes = names.map((name) => ({ name, cells: new Float64Array(profile.buckets * KINDS.length) }));
  return { lanes, laneOf: profile.contexts.map((context) => lanes[names.indexOf(nameOf(context))]) };
}

function sumFunctions(profile, sums, samplesAt) {
  const rows = profile.functions.map((fn) => ({ ...fn, self: 0, total: 0, samples: 0 }));
  for (let node = profile.parent.length - 1; node > 0; node--) {
    const total = sums.total[node] += sums.self[node];
    if (!total) continue;
    const row = rows[profile.functionOf[node]];
    sums.total[profile.parent[node]] += total;
    row.self += sums.self[node];
    row.samples += samplesAt[node];
    if (!profile.recurs[node]) row.total += total;
  }
  return rows.filter((row) => row.total && row.kind !== ROOT_KIND);
}

/* The lanes and the counters cover all the time, and the rest only the filter's window. */
function summarize(profile, filter) {
  const passes = profile.contexts.map((context) =>
    ["cpu", "domain", "process", "exit", "state"].every((key) => filter[key] === undefined || filter[key] === context[key]));
  const { lanes, laneOf } = findLanes(profile, passes);
  const { event, bucket, context, node, weight, samples, functionOf, functions } = profile;
  const [from, to] = filter.window || [0, profile.buckets];
  const samplesAt = new Float64Array(profile.parent.length);
  const sums = {
    lanes, samples: 0, event: profile.events[filter.event],
    self: new Float64Array(samplesAt.length), total: new Float64Array(samplesAt.length),
    counters: profile.events.map(() => new Float64Array(profile.buckets)),
  };
  for (let i = 0; i < profile.cells; i++) {
    if (!passes[context[i]]) continue;
    sums.counters[event[i]][bucket[i]] += weight[i];
    if (event[i] !== filter.event) continue;
    laneOf[context[i]].cells[bucket[i] * KINDS.length + functions[functionOf[node[i]]].kind] += weight[i];
    if (bucket[i] < from || bucket[i] >= to) continue;
    sums.self[node[i]] += weight[i];
    samplesAt[node[i]] += samples[i];
    sums.samples += samples[i];
  }
  sums.functions = sumFunctions(profile, sums, samplesAt);
  sums.weight = sums.total[0];
  return sums;
}
