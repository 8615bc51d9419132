// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The frames of flame graphs. A frame merges the `nodes` of one function that are reached by the same
 * calls. It works out its children only when asked, which is once it is wide enough to be drawn.
 */
/* exported topDown, bottomUp, childrenOf */

/* Makes a frame for each function among the nodes that `list` passes to its argument. */
function merge(tree, expand, list) {
  const frames = new Map();
  list((node, weight) => {
    const id = tree.functionOf[node];
    if (!weight) return;
    if (!frames.has(id)) frames.set(id, { fn: tree.functions[id], weight: 0, nodes: [], weights: [], expand });
    const frame = frames.get(id);
    frame.weight += weight;
    frame.nodes.push(node);
    frame.weights.push(weight);
  });
  return [...frames.values()];
}

/* One frame for all the time of a function, or of everything. Of recursive calls, it has the outermost. */
function rootFrame({ end, functionOf, functions }, total, expand, fn = functions[0]) {
  const nodes = [];
  for (let node = 0; node < end.length; node = functionOf[node] === fn.id ? end[node] : node + 1) {
    if (functionOf[node] === fn.id && total[node]) nodes.push(node);
  }
  const weights = nodes.map((node) => total[node]);
  return { fn, nodes, weights, weight: weights.reduce((a, b) => a + b, 0), depth: 0, expand };
}

/* What `fn` calls or, without one, all stacks from their roots. */
function topDown(tree, { total }, fn) {
  const { end } = tree;
  const callees = ({ nodes }) => merge(tree, callees, (add) => {
    for (const node of nodes) for (let child = node + 1; child < end[node]; child = end[child]) add(child, total[child]);
  });
  return rootFrame(tree, total, callees, fn);
}

/* What calls `fn` or, without one, all stacks from their leaves. */
function bottomUp(tree, { self, total }, fn) {
  const { parent } = tree;
  const callers = ({ nodes, weights }) =>
    merge(tree, callers, (add) => nodes.forEach((node, i) => parent[node] && add(parent[node], weights[i])));
  const leaves = () => merge(tree, callers, (add) => self.forEach((weight, node) => add(node, weight)));
  return rootFrame(tree, total, fn ? callers : leaves, fn);
}

/* The widest comes first. */
function childrenOf(frame) {
  if (!frame.children) {
    frame.children = frame.expand(frame).sort((a, b) => b.weight - a.weight);
    for (const child of frame.children) Object.assign(child, { parent: frame, depth: frame.depth + 1 });
  }
  return frame.children;
}
