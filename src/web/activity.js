// What each thread did when: the numbers behind the timeline.
'use strict';

/** From the bottom of a bar up. A sample counts for the kind of its innermost frame. */
const LAYERS = /** @type {const} */ ([
  'match',
  'user',
  'jit',
  'kernel',
  'unsampled',
  'matched wait',
  'runnable',
  'blocked',
]);
const MATCH_LAYER = LAYERS.indexOf('match');
const MATCHED_WAIT_LAYER = LAYERS.indexOf('matched wait');
const FIRST_WAITING_LAYER = MATCHED_WAIT_LAYER;

/**
 * @typedef {object} Track
 * @property {number} lane -1 for all threads.
 * @property {number} running
 * @property {number} waiting
 */

class Activity {
  /** @param {Stacks} stacks */
  constructor(stacks) {
    const {
      catalog,
      leaves,
      event: {hasWaits},
    } = stacks;
    this.stacks = stacks;
    const layerByFrame = Uint8Array.from(catalog.frames, ({kind}) =>
      LAYERS.indexOf(kind === 'thread' || kind === 'truncated' ? 'user' : kind),
    );
    /** By leaf, as are the next. */
    this.layers = new Uint8Array(leaves.length);
    this.lanes = new Int32Array(leaves.length);
    this.waits = new Uint8Array(leaves.length);

    /** @type {Map<number, Track>} */
    const tracks = new Map();
    /** @type {Track} */
    this.all = {lane: -1, running: 0, waiting: 0};
    for (let leaf = 0; leaf < leaves.length; leaf++) {
      const lane = (this.lanes[leaf] = stacks.laneOf(leaves[leaf]));
      this.layers[leaf] = layerByFrame[stacks.frames[leaves[leaf]]];
      this.waits[leaf] = Number(hasWaits && this.layers[leaf] >= FIRST_WAITING_LAYER);
      let track = tracks.get(lane);
      if (!track) tracks.set(lane, (track = {lane, running: 0, waiting: 0}));
      track[this.waits[leaf] ? 'waiting' : 'running'] += stacks.leafSums.weights[leaf];
    }
    /** The busiest first. */
    this.tracks = [...tracks.values()].sort(
      (a, b) => b.running - a.running || b.waiting - a.waiting || a.lane - b.lane,
    );
    for (const {running, waiting} of this.tracks) {
      this.all.running += running;
      this.all.waiting += waiting;
    }
  }

  /**
   * It takes one pass over all moments, so it pays to ask for many tracks at once.
   * @param {Track[]} tracks Of single lanes.
   * @param {number} binLength In slots.
   * @param {Search} search
   * @returns {Float64Array[]} For each track, and last for all: each bin's weight in each layer.
   */
  bins(tracks, binLength, search) {
    const {stacks, layers, lanes, waits} = this;
    const {leaves, catalog} = stacks;
    const count = Math.ceil(catalog.description.slots / binLength);
    const size = count * LAYERS.length;
    const rest = tracks.length * size;
    const bins = new Float64Array(rest + size);
    const starts = new Int32Array(catalog.lanes.length).fill(rest);
    tracks.forEach(({lane}, i) => (starts[lane] = i * size));
    // Where in the first bin each leaf counts.
    const cells = new Int32Array(leaves.length);
    for (let leaf = 0; leaf < leaves.length; leaf++) {
      const isMatch = search.isActive && search.inside[leaves[leaf]];
      const matchLayer = waits[leaf] ? MATCHED_WAIT_LAYER : MATCH_LAYER;
      cells[leaf] = starts[lanes[leaf]] + (isMatch ? matchLayer : layers[leaf]);
    }

    this.addMoments(bins, cells, binLength);

    const stride = LAYERS.length;
    for (let i = 0; i < rest; i++) bins[rest + (i % size)] += bins[i];
    // Added up, the waits of several threads would dwarf their work.
    if (this.all.running && this.all.waiting && this.tracks.length > 1) {
      for (let i = rest; i < bins.length; i += stride)
        bins.fill(0, i + FIRST_WAITING_LAYER, i + stride);
    }
    return [...tracks, this.all].map((_, i) => bins.subarray(i * size, (i + 1) * size));
  }

  /**
   * @param {Float64Array} bins
   * @param {Int32Array} cells
   * @param {number} binLength
   */
  addMoments(bins, cells, binLength) {
    const {stacks, waits} = this;
    const {momentLeaves, catalog, event} = stacks;
    const {slots, weights} = event.moments;
    const count = Math.ceil(catalog.description.slots / binLength);
    const offsets = Int32Array.from(
      {length: catalog.description.slots},
      (_, slot) => Math.floor(slot / binLength) * LAYERS.length,
    );
    const {hasWaits} = event;
    for (let i = 0; i < slots.length; i++) {
      const cell = cells[momentLeaves[i]];
      const span = hasWaits && waits[momentLeaves[i]] ? stacks.spanOf(i) : null;
      if (span === null) {
        bins[cell + offsets[slots[i]]] += weights[i];
        continue;
      }
      const [start, end] = [span[0] / binLength, span[1] / binLength];
      for (let bin = Math.floor(start); bin < Math.min(end, count); bin++) {
        const part = (Math.min(end, bin + 1) - Math.max(start, bin)) / (end - start);
        bins[cell + bin * LAYERS.length] += weights[i] * part;
      }
    }
  }
}

/**
 * @param {Float64Array} bins
 * @param {number} bin
 */
function weightOfBin(bins, bin) {
  let sum = 0;
  for (let layer = 0; layer < LAYERS.length; layer++) sum += bins[bin * LAYERS.length + layer];
  return sum;
}

/** @param {Float64Array} bins */
function peakOf(bins) {
  let peak = 0;
  for (let bin = 0; bin * LAYERS.length < bins.length; bin++) {
    peak = Math.max(peak, weightOfBin(bins, bin));
  }
  return peak;
}
