// Unpacks the profile that src/flame/page.c put into the page.
//
// It is base64 of a zlib stream of: a JSON Description, a zero byte, and unsigned LEB128 numbers.
// For each event, those are its Tree, its Moments and, in a comparison, its OldSide: a count, and
// then one column after the other.
'use strict';

/**
 * @typedef {object} Totals
 * @property {number} samples
 * @property {number} weight
 * @property {number} wholeWeight With what the command's filters left out.
 *
 * @typedef {object} EventDescription
 * @property {string} name
 * @property {'ns'|'events'|'samples'} unit Of its weights.
 * @property {boolean} hasTimes
 * @property {boolean} hasStacks
 * @property {boolean} hasWaits Stacks that end in a function of the kind 'wait'.
 * @property {string[]} limits How the profile falls short of the truth.
 * @property {Totals} totals
 * @property {Totals} [oldTotals]
 *
 * @typedef {'user'|'kernel'|'jit'|'truncated'|'unsampled'|'wait'} FunctionKind
 *
 * A place is a function at one line, called or inlined.
 * @typedef {object} Side
 * @property {number[]} placeFunctions -1 for a place that counts as its caller.
 * @property {number[]} placeInlined 1 or 0.
 * @property {[name: string, pid: number, tid: number, isFormer?: boolean][]} threads
 *     A thread that was renamed has
 *     one for each name. Folded stacks have the name ''. The old side has no ids.
 *
 * @typedef {object} Source
 * @property {string} path
 * @property {Record<string, string>} [lines] The hot ones and their neighbours, by number.
 * @property {boolean} [isChanged] Since the program was built.
 *
 * @typedef {object} Header
 * @property {string} title
 * @property {string} host
 * @property {string} kernel
 * @property {string} cpu
 * @property {string} version Of tacho.
 * @property {number} duration Of the recording, in nanoseconds, whatever the filters. 0 if unknown.
 * @property {string[]} notices
 * @property {number} slotLength Nanoseconds.
 * @property {number} slots
 * @property {[name: string, file: string, kind: FunctionKind][]} functions Of both sides.
 * @property {number[]} placeSources Two for each place: its source or -1, and its line or 0.
 * @property {Source[]} sources
 * @property {EventDescription[]} events
 * @property {Side & {path: string}} [old]
 *
 * @typedef {Header & Side} Description
 *
 * Stacks, from the outermost frame. A parent comes before its children.
 * @typedef {object} Tree
 * @property {Int32Array} parents -1 for a root.
 * @property {Int32Array} labels A root's thread, or any other node's place.
 *
 * The samples of one stack in one slot of time, by slot. A wait ends in its slot, and began its
 * weight earlier. Each stack's sum is exact; among very many, one weight may be off by 2%.
 * @typedef {object} Moments
 * @property {Int32Array} slots
 * @property {Int32Array} nodes
 * @property {Float64Array} samples
 * @property {Float64Array} weights
 *
 * By node. A stack's weight times its typical weight is the sum of its samples' squared weights.
 * @typedef {object} OldSide
 * @property {Tree} tree
 * @property {Float64Array} samples
 * @property {Float64Array} weights
 * @property {Float64Array} typicalWeights
 * @property {Float64Array} newTypicalWeights Those of the new side's tree.
 *
 * @typedef {EventDescription & {tree: Tree, moments: Moments, old: OldSide|null}} ProfileEvent
 * @typedef {{description: Description, events: ProfileEvent[]}} Profile
 */

class NumberReader {
  /**
   * @param {Uint8Array} bytes
   * @param {number} at
   */
  constructor(bytes, at) {
    this.bytes = bytes;
    this.at = at;
  }

  /**
   * @template {Int32Array|Float64Array} T
   * @param {T} column
   * @returns {T}
   */
  fill(column) {
    const bytes = this.bytes;
    let at = this.at;
    for (let i = 0; i < column.length; i++) {
      let byte = bytes[at++];
      let value = byte & 127;
      for (let scale = 128; byte > 127; scale *= 128) {
        byte = bytes[at++];
        value += (byte & 127) * scale;
      }
      column[i] = value;
    }
    this.at = at;
    return column;
  }

  /** @returns {number} */
  count() {
    return this.fill(new Int32Array(1))[0];
  }

  /** @returns {Tree} */
  tree() {
    const parents = this.fill(new Int32Array(this.count()));
    for (let node = 0; node < parents.length; node++) {
      parents[node] = parents[node] ? node - parents[node] : -1;
    }
    return {parents, labels: this.fill(new Int32Array(parents.length))};
  }

  /** @returns {Moments} */
  moments() {
    const count = this.count();
    const slots = this.fill(new Int32Array(count));
    const nodes = this.fill(new Int32Array(count));
    const samples = this.fill(new Float64Array(count));
    const weights = this.fill(new Float64Array(count));
    // Each takes one byte.
    const shifts = this.bytes.subarray(this.at, (this.at += count));
    const powers = Float64Array.from({length: 64}, (_, shift) => 2 ** shift);
    for (let i = 0; i < count; i++) {
      if (i && !slots[i]) nodes[i] += nodes[i - 1];
      if (i) slots[i] += slots[i - 1];
      weights[i] *= powers[shifts[i]];
    }
    return {slots, nodes, samples, weights};
  }

  /**
   * @param {Tree} newTree
   * @returns {OldSide}
   */
  oldSide(newTree) {
    const tree = this.tree();
    const [samples, weights, typicalWeights, newTypicalWeights] = [tree, tree, tree, newTree].map(
      ({parents}) => this.fill(new Float64Array(parents.length)),
    );
    return {tree, samples, weights, typicalWeights, newTypicalWeights};
  }
}

/**
 * @param {string} base64
 * @returns {Uint8Array}
 */
function bytesOfBase64(base64) {
  const fromBase64 = Reflect.get(Uint8Array, 'fromBase64');
  if (fromBase64) return fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/**
 * @param {string} base64
 * @returns {Promise<Profile>}
 */
async function decodeProfile(base64) {
  const source = new ReadableStream({
    start(controller) {
      controller.enqueue(bytesOfBase64(base64));
      controller.close();
    },
  });
  const inflated = source.pipeThrough(new DecompressionStream('deflate'));
  const bytes = new Uint8Array(await new Response(inflated).arrayBuffer());
  const end = bytes.indexOf(0);
  /** @type {Description} */
  const description = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  const reader = new NumberReader(bytes, end + 1);
  const events = description.events.map((event) => {
    const tree = reader.tree();
    const moments = reader.moments();
    return {...event, tree, moments, old: description.old ? reader.oldSide(tree) : null};
  });
  return {description, events};
}
