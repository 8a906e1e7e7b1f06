// Self and total by function, and by the callers, callees and lines of one.
'use strict';

/** What the nodes of one function, call or line add up to. */
class Tally {
  self = new Amount();
  total = new Amount();
  countedUpTo = 0;

  /** @param {number} key */
  constructor(key) {
    this.key = key;
  }

  /**
   * Nodes must come in order. One below another is already in the total: recursion counts once.
   * @param {Scope} scope
   * @param {number} node
   */
  add(scope, node) {
    const {stacks} = scope;
    scope.add(this.self, node, node + 1);
    if (node < this.countedUpTo) return;
    this.countedUpTo = stacks.ends[node];
    scope.add(this.total, node, this.countedUpTo);
  }
}

/**
 * Does for one column what Tally.add does, for all frames at once and many times faster.
 * @param {Stacks} stacks
 * @param {Float64Array} sums
 */
function sumColumn({count, ends, frames, catalog}, sums) {
  const [self, total] = [0, 1].map(() => new Float64Array(catalog.frames.length));
  const countedUpTo = new Int32Array(catalog.frames.length);
  for (let node = 1; node < count; node++) {
    const frame = frames[node];
    if (sums[node + 1] !== sums[node]) self[frame] += sums[node + 1] - sums[node];
    if (node < countedUpTo[frame]) continue;
    countedUpTo[frame] = ends[node];
    total[frame] += sums[ends[node]] - sums[node];
  }
  return {self, total};
}

/**
 * @param {Scope} scope
 * @returns {(Tally|undefined)[]} By function.
 */
function sumFunctions({stacks, weights, samples, old}) {
  const {functionCount} = stacks.catalog;
  const columns = (old ? [weights, samples, old.weights, old.squares] : [weights, samples]).map(
    (sums) => sumColumn(stacks, sums),
  );
  return Array.from({length: functionCount}, (_, frame) => {
    const tally = new Tally(frame);
    for (const part of /** @type {const} */ (['self', 'total'])) {
      const amount = tally[part];
      amount.weight = columns[0][part][frame];
      amount.samples = columns[1][part][frame];
      amount.oldWeight = old ? columns[2][part][frame] : 0;
      amount.squares = old ? columns[3][part][frame] : 0;
    }
    return tally.total.isEmpty ? undefined : tally;
  });
}

/**
 * @param {Scope} scope
 * @param {number} frame
 * @returns {{callers: Tally[], callees: Tally[], lines: Tally[]}}
 *     The heaviest first. A line's key is one of its places.
 */
function sumSurroundings(scope, frame) {
  const {count, parents, ends, frames, places, catalog} = scope.stacks;
  const {placeSources, sources} = catalog.description;
  /** @type {Map<number, Tally>[]} */
  const [callers, callees, lines] = [new Map(), new Map(), new Map()];
  /** @type {(tallies: Map<number, Tally>, identity: number, key: number, node: number) => void} */
  const add = (tallies, identity, key, node) => {
    if (!scope.has(node, ends[node])) return;
    const tally = tallies.get(identity) ?? new Tally(key);
    tallies.set(identity, tally);
    tally.add(scope, node);
  };
  for (let node = 1; node < count; node++) {
    const caller = frames[parents[node]];
    if (caller === frame) add(callees, frames[node], frames[node], node);
    if (frames[node] !== frame) continue;
    if (caller < catalog.functionCount) add(callers, caller, caller, node);
    const place = places[node];
    if (place >= 0 && placeSources[2 * place] >= 0 && placeSources[2 * place + 1]) {
      add(
        lines,
        placeSources[2 * place + 1] * sources.length + placeSources[2 * place],
        place,
        node,
      );
    }
  }
  /** @param {Map<number, Tally>} tallies */
  const ranked = (tallies) => [...tallies.values()].sort((a, b) => b.total.weight - a.total.weight);
  return {callers: ranked(callers), callees: ranked(callees), lines: ranked(lines)};
}
