// One event's stacks, of both sides, as one tree in typed arrays.
//
// Nodes are in depth-first order: the subtree of a node is those from it up to its end. So no walk
// recurses, and a subtree's sum is a difference of two running sums. Node 0 is the root, and its
// children are threads.
'use strict';

/**
 * By node, itself included. Places that count as their caller are left out.
 * @param {Tree} tree
 * @param {Int32Array} placeFunctions
 */
function subtreeSizes({parents, labels}, placeFunctions) {
  const sizes = new Int32Array(parents.length);
  for (let i = parents.length - 1; i >= 0; i--) {
    const parent = parents[i];
    const size = (sizes[i] += parent < 0 || placeFunctions[labels[i]] >= 0 ? 1 : 0);
    if (parent >= 0) sizes[parent] += size;
  }
  return sizes;
}

class Stacks {
  /**
   * @param {Catalog} catalog
   * @param {ProfileEvent} event
   */
  constructor(catalog, event) {
    const {description} = catalog;
    const room = 1 + event.tree.parents.length + (event.old?.tree.parents.length ?? 0);
    this.catalog = catalog;
    this.event = event;
    this.count = 1;
    this.parents = new Int32Array(room);
    this.ends = new Int32Array(room);
    this.frames = new Int32Array(room);
    /** -1 for a thread, and on the old side. */
    this.places = new Int32Array(room).fill(-1);
    /** @type {{node: number, lane: number}[]} */
    this.threads = [];
    this.frames[0] = catalog.root;
    /** By node of the event's own tree. */
    this.newNodes = this.addSide(event.tree, description, 0);
    this.oldNodes =
      event.old && description.old && this.addSide(event.old.tree, description.old, 1);
    this.ends[0] = this.count;
    /** A leaf is a node that has samples. There are few, so their tables stay in the cache. */
    this.momentLeaves = new Int32Array(event.moments.nodes.length);
    /** By leaf, its node of the event's own tree. */
    this.leafOrigins = this.numberLeaves();
    /** By leaf, its node. */
    this.leaves = this.leafOrigins.map((origin) => this.newNodes[origin]);
    /** By leaf, over all time. */
    this.leafSums = this.sumLeaves(0, Infinity);
    this.canSelectTime = event.hasTimes && !event.old && description.slots > 1;
  }

  /**
   * @param {Tree} tree
   * @param {Side} side
   * @param {0|1} isOld
   * @returns {Int32Array} What each of the tree's nodes has become.
   */
  addSide(tree, side, isOld) {
    const placeFunctions = Int32Array.from(side.placeFunctions);
    const sizes = subtreeSizes(tree, placeFunctions);
    const nodes = new Int32Array(sizes.length);
    for (let i = 0; (i = tree.parents.indexOf(-1, i)) >= 0; i++) {
      const node = (nodes[i] = this.count);
      const {frame, lane} = this.catalog.threads[isOld][tree.labels[i]];
      this.count += sizes[i];
      this.ends[node] = node + 1;
      this.frames[node] = frame;
      this.threads.push({node, lane});
    }
    this.addCalls(tree, placeFunctions, sizes, nodes, isOld);
    return nodes;
  }

  /**
   * Places all that is below the threads. A node's end moves on as its children are placed.
   * @param {Tree} tree
   * @param {Int32Array} placeFunctions
   * @param {Int32Array} sizes
   * @param {Int32Array} nodes Has the threads, and gets the rest.
   * @param {0|1} isOld
   */
  addCalls(tree, placeFunctions, sizes, nodes, isOld) {
    const {parents, ends, frames, places} = this;
    for (let i = 0; i < nodes.length; i++) {
      if (tree.parents[i] < 0) continue;
      const parent = nodes[tree.parents[i]];
      const place = tree.labels[i];
      const node = (nodes[i] = placeFunctions[place] < 0 ? parent : ends[parent]);
      if (node === parent) continue;
      ends[parent] += sizes[i];
      ends[node] = node + 1;
      parents[node] = parent;
      frames[node] = placeFunctions[place];
      if (!isOld) places[node] = place;
    }
  }

  numberLeaves() {
    const {
      momentLeaves,
      event: {
        moments: {nodes},
      },
    } = this;
    const numbers = new Int32Array(this.newNodes.length);
    const origins = [];
    for (let i = 0; i < nodes.length; i++) {
      momentLeaves[i] = (numbers[nodes[i]] ||= origins.push(nodes[i])) - 1;
    }
    return Int32Array.from(origins);
  }

  /**
   * Each leaf's weight and samples in a range of slots, which cuts the waits that cross it.
   * @param {number} from
   * @param {number} to
   */
  sumLeaves(from, to) {
    const {
      leaves,
      momentLeaves,
      event: {hasWaits, moments},
    } = this;
    const {slots} = moments;
    const cutsWaits = hasWaits && to < Infinity;
    const [weights, samples] = [new Float64Array(leaves.length), new Float64Array(leaves.length)];
    for (let i = 0; i < slots.length; i++) {
      const span = cutsWaits ? this.spanOf(i) : null;
      let weight = moments.weights[i];
      if (span) {
        const overlap = Math.min(span[1], to) - Math.max(span[0], from);
        if (overlap <= 0) continue;
        weight = Math.round((weight * overlap) / (span[1] - span[0]));
      } else if (slots[i] < from || slots[i] >= to) {
        continue;
      }
      weights[momentLeaves[i]] += weight;
      samples[momentLeaves[i]] += moments.samples[i];
    }
    return {weights, samples};
  }

  /** @param {number} node */
  laneOf(node) {
    let [low, high] = [0, this.threads.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.threads[middle].node <= node) low = middle;
      else high = middle;
    }
    return this.threads[low].lane;
  }

  /** @param {number} node */
  isInlined(node) {
    return this.places[node] >= 0 && this.catalog.description.placeInlined[this.places[node]] === 1;
  }

  /**
   * The slots that a moment covers: its own, unless it is a longer wait.
   * @param {number} moment
   * @returns {[start: number, end: number]|null} Null for its own.
   */
  spanOf(moment) {
    const {hasWaits, moments} = this.event;
    const length = moments.weights[moment] / this.catalog.description.slotLength;
    if (!hasWaits || length <= 1) return null;
    const {kind} = this.catalog.frames[this.frames[this.leaves[this.momentLeaves[moment]]]];
    if (kind !== 'blocked' && kind !== 'runnable') return null;
    const end = Math.max(moments.slots[moment] + 0.5, length);
    return [end - length, end];
  }
}
