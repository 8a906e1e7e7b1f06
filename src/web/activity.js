// What each thread did when: the numbers behind the timeline.
'use strict';

/** From the bottom of a bar up. A sample counts for the kind of its innermost frame. */
const LAYERS = /** @type {const} */ (['match', 'user', 'jit', 'kernel', 'runnable', 'blocked']);
const FIRST_WAITING_LAYER = LAYERS.indexOf('runnable');

/**
 * @typedef {object} Track
 * @property {number} lane -1 for all threads.
 * @property {number} running
 * @property {number} waiting
 * @property {Int32Array} moments
 */

class Activity {
  /** @param {Stacks} stacks */
  constructor(stacks) {
    const {catalog, momentNodes, event: {moments: {weights}}} = stacks;
    this.stacks = stacks;
    this.layerByFrame = Uint8Array.from(catalog.frames, ({kind}) =>
      LAYERS.indexOf(kind === 'thread' || kind === 'truncated' ? 'user' : kind));

    const laneByNode = new Int32Array(stacks.count);
    for (const {node, lane} of stacks.threads) laneByNode.fill(lane, node, stacks.ends[node]);
    const momentLanes = new Int32Array(momentNodes.length);
    const starts = new Int32Array(catalog.lanes.length + 1);
    for (let i = 0; i < momentLanes.length; i++) {
      momentLanes[i] = laneByNode[momentNodes[i]];
      starts[momentLanes[i] + 1]++;
    }
    for (let lane = 1; lane < starts.length; lane++) starts[lane] += starts[lane - 1];

    const byLane = new Int32Array(momentLanes.length);
    const tracks = catalog.lanes.map((_, lane) =>
      ({lane, running: 0, waiting: 0, moments: byLane.subarray(starts[lane], starts[lane + 1])}));
    for (let i = 0; i < momentLanes.length; i++) {
      const track = tracks[momentLanes[i]];
      byLane[starts[track.lane]++] = i;
      if (stacks.event.hasWaits && this.layerOf(momentNodes[i]) >= FIRST_WAITING_LAYER) {
        track.waiting += weights[i];
      } else {
        track.running += weights[i];
      }
    }
    /** @type {Track[]} The busiest first. */
    this.tracks = tracks.filter(({moments}) => moments.length)
        .sort((a, b) => b.running - a.running || b.waiting - a.waiting);
    /** @type {Track} */
    this.all = {
      lane: -1,
      running: tracks.reduce((sum, {running}) => sum + running, 0),
      waiting: tracks.reduce((sum, {waiting}) => sum + waiting, 0),
      moments: byLane,
    };
  }

  /** @param {number} node */
  layerOf(node) {
    return this.layerByFrame[this.stacks.frames[node]];
  }

  /**
   * @param {Track} track
   * @param {number} binLength In slots.
   * @param {Search} search
   * @returns {Float64Array} For each bin, the weight of each layer.
   */
  bins(track, binLength, search) {
    const {stacks} = this;
    const {slots, weights} = stacks.event.moments;
    const count = Math.ceil(stacks.catalog.description.slots / binLength);
    const bins = new Float64Array(count * LAYERS.length);
    // Added up, the waits of all threads would dwarf their work.
    const layers = track.lane < 0 && track.running && track.waiting ? FIRST_WAITING_LAYER : LAYERS.length;
    for (let i = 0; i < track.moments.length; i++) {
      const moment = track.lane < 0 ? i : track.moments[i];
      const node = stacks.momentNodes[moment];
      const kind = this.layerOf(node);
      if (kind >= layers) continue;
      const layer = search.isActive && search.inside[node] ? 0 : kind;
      const span = kind >= FIRST_WAITING_LAYER && stacks.spanOf(moment);
      if (!span) {
        bins[Math.floor(slots[moment] / binLength) * LAYERS.length + layer] += weights[moment];
        continue;
      }
      const [start, end] = [span[0] / binLength, span[1] / binLength];
      for (let bin = Math.floor(start); bin < Math.min(end, count); bin++) {
        bins[bin * LAYERS.length + layer] +=
          weights[moment] * (Math.min(end, bin + 1) - Math.max(start, bin)) / (end - start);
      }
    }
    return bins;
  }
}
