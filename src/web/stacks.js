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
    this.oldNodes = event.old && description.old && this.addSide(event.old.tree, description.old, 1);
    this.ends[0] = this.count;
    /** By moment. */
    this.momentNodes = event.moments.nodes.slice();
    for (let i = 0; i < this.momentNodes.length; i++) {
      this.momentNodes[i] = this.newNodes[this.momentNodes[i]];
    }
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
      const node = nodes[i] = ends[parent];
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
    const {kind} = this.catalog.frames[this.frames[this.momentNodes[moment]]];
    if (kind !== 'blocked' && kind !== 'runnable') return null;
    const end = Math.max(moments.slots[moment] + 0.5, length);
    return [end - length, end];
  }
}
