// One event's stacks, of both sides, as one tree in typed arrays.
//
// Nodes are in depth-first order: the subtree of a node is those from it up to its end. So no walk
// recurses, and a subtree's sum is a difference of two running sums. Node 0 is the root, and its
// children are threads.
'use strict';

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
  addSide({parents, labels}, {placeFunctions}, isOld) {
    const sizes = new Int32Array(parents.length);
    for (let i = parents.length - 1; i >= 0; i--) {
      if (parents[i] < 0 || placeFunctions[labels[i]] >= 0) sizes[i]++;
      if (parents[i] >= 0) sizes[parents[i]] += sizes[i];
    }
    const nodes = new Int32Array(parents.length);
    // A node's end moves on as its children are placed.
    const {ends, frames, places} = this;
    ends[0] = this.count;
    for (let i = 0; i < parents.length; i++) {
      const parent = parents[i] < 0 ? 0 : nodes[parents[i]];
      if (parent && placeFunctions[labels[i]] < 0) {
        nodes[i] = parent;
        continue;
      }
      const node = (nodes[i] = ends[parent]);
      ends[parent] += sizes[i];
      ends[node] = node + 1;
      this.parents[node] = parent;
      if (parent) {
        frames[node] = placeFunctions[labels[i]];
        if (!isOld) places[node] = labels[i];
      } else {
        const {frame, lane} = this.catalog.threads[isOld][labels[i]];
        frames[node] = frame;
        this.threads.push({node, lane});
      }
    }
    this.count = ends[0];
    return nodes;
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
