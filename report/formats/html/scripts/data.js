// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads what ovprof wrote into the page.
 *
 * The stacks are one tree, whose root is node 0. Nodes are numbered depth first, so the nodes below
 * `node` are those from `node + 1` up to `end[node]`. A node is one line of one function.
 */
/* global byId */
/* exported KINDS, loadData, sumOnce, weightUnder */

const KINDS = ["user", "kernel", "hypervisor", "guest", "firmware", "root"];

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/* Returns a function that reads the next column of varints. Weights need more than 32 bits. */
function columnReader(bytes) {
  let next = 0;
  return (count, Type = Uint32Array) => {
    const column = new Type(count);
    let at = next;
    for (let i = 0; i < count; i++) {
      let value = 0, scale = 1, byte;
      do {
        byte = bytes[at++];
        value += (byte & 127) * scale;
        scale *= 128;
      } while (byte & 128);
      column[i] = value;
    }
    next = at;
    return column;
  };
}

function readTree({ nodes, functions }, read) {
  const end = read(nodes), parent = new Uint32Array(nodes);
  for (let node = 0; node < nodes; node++) end[node] += node;
  for (let node = 0; node < nodes; node++) {
    for (let child = node + 1; child < end[node]; child = end[child]) parent[child] = node;
  }
  return {
    end, parent, functionOf: read(nodes), lineOf: read(nodes),
    functions: functions.map(([name, image, kind, inlined, brief = name], id) => ({ id, name, brief, image, kind: KINDS[kind], inlined })),
  };
}

/* `read` reads the columns that follow the tree's. */
async function loadData() {
  const names = JSON.parse(byId("names").textContent);
  const read = columnReader(await unpack(byId("numbers").textContent));
  return { ...names, tree: readTree(names, read), read };
}

/*
 * Sums `total` by `keyOf(node)`, which is below `keys`, or negative to leave the node out. A stack that
 * has a key several times, as in recursion, counts once.
 */
function sumOnce({ end }, total, keys, keyOf) {
  const sums = new Float64Array(keys), countedUntil = new Uint32Array(keys);
  for (let node = 1; node < end.length; node = total[node] ? node + 1 : end[node]) {
    const key = keyOf(node);
    if (key < 0 || node < countedUntil[key]) continue;
    sums[key] += total[node];
    countedUntil[key] = end[node];
  }
  return sums;
}

/* The weight of the stacks that hold any of the functions whose ids are in a set. */
const weightUnder = (tree, total, ids) => sumOnce(tree, total, 1, (node) => ids.has(tree.functionOf[node]) ? 0 : -1)[0];
