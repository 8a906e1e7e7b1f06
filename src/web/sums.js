// Self and total by function, and by the callers, callees and lines of one.
'use strict';

/** What the nodes of one function, call or line add up to. */
class Tally {
  self = new Amount();
  total = new Amount();
  isInlined = true;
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
    this.isInlined &&= stacks.isInlined(node);
    if (node < this.countedUpTo) return;
    this.countedUpTo = stacks.ends[node];
    scope.add(this.total, node, this.countedUpTo);
  }
}

/**
 * @param {Scope} scope
 * @returns {(Tally|undefined)[]} By function.
 */
function sumFunctions(scope) {
  const {count, ends, frames, catalog: {functionCount}} = scope.stacks;
  /** @type {(Tally|undefined)[]} */
  const tallies = new Array(functionCount).fill(undefined);
  for (let node = 1; node < count; node++) {
    const frame = frames[node];
    if (frame < functionCount && scope.has(node, ends[node])) {
      (tallies[frame] ??= new Tally(frame)).add(scope, node);
    }
  }
  return tallies;
}

/**
 * @param {Scope} scope
 * @param {number} frame
 * @returns {{callers: Tally[], callees: Tally[], lines: Tally[]}} A line's key is one of its places.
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
      add(lines, placeSources[2 * place + 1] * sources.length + placeSources[2 * place], place, node);
    }
  }
  /** @param {Map<number, Tally>} tallies */
  const ranked = (tallies) => [...tallies.values()].sort((a, b) => b.total.weight - a.total.weight);
  return {callers: ranked(callers), callees: ranked(callees), lines: ranked(lines)};
}
