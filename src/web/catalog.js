// What all events share: everything that a frame can stand for, and the threads.
'use strict';

/**
 * A function, a thread's name, or the root of all stacks.
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} label The name, with the binary if another function has that name too.
 * @property {string} binary
 * @property {'user'|'kernel'|'jit'|'truncated'|'unsampled'|'blocked'|'runnable'|'thread'} kind
 *
 * A thread under all its names. A comparison matches threads by name, so there it is a name.
 * @typedef {{name: string, id: string}} Lane
 */

/** @param {Frame[]} functions */
function labelNamesakes(functions) {
  /** @type {Map<string, Frame>} */
  const firstByName = new Map();
  for (const frame of functions) {
    const first = firstByName.get(frame.name);
    if (!first) firstByName.set(frame.name, frame);
    for (const each of first ? [first, frame] : [])
      each.label = `${each.name} (${each.binary || each.kind})`;
  }
}

class Catalog {
  /** @param {Description} description */
  constructor(description) {
    this.description = description;
    /** @type {Frame[]} The functions come first. */
    this.frames = description.functions.map(([name, binary, kind]) => ({
      name,
      label: name,
      binary,
      kind: kind !== 'wait' ? kind : name === '[runnable]' ? 'runnable' : 'blocked',
    }));
    this.functionCount = this.frames.length;
    this.functionNames = this.frames.map(({name}) => name);
    labelNamesakes(this.frames);
    /** By function: whether any of its places is not inlined. */
    this.isCalled = new Uint8Array(this.functionCount);
    description.placeFunctions.forEach((frame, place) => {
      if (frame >= 0 && !description.placeInlined[place]) this.isCalled[frame] = 1;
    });
    this.root = this.addFrame('all');
    /** @type {Map<string, number>} */
    this.frameByThreadName = new Map();
    /** @type {Lane[]} */
    this.lanes = [];
    /** @type {Map<string, number>} */
    this.laneByIdentity = new Map();
    /** For the new side and the old, by thread. */
    this.threads = [description.threads, description.old?.threads ?? []].map((threads) =>
      threads.map(([name, pid, tid, isFormer]) => ({
        frame: this.addThreadName(name),
        lane: this.addLane(name, pid, tid, isFormer),
      })),
    );
  }

  /** @param {string} name */
  addFrame(name) {
    return this.frames.push({name, label: name, binary: '', kind: 'thread'}) - 1;
  }

  /** @param {string} name */
  addThreadName(name) {
    const frame = this.frameByThreadName.get(name) ?? this.addFrame(name);
    this.frameByThreadName.set(name, frame);
    return frame;
  }

  /**
   * @param {string} name
   * @param {number} pid
   * @param {number} tid
   * @param {boolean} [isFormer] The thread had another name in the end.
   */
  addLane(name, pid, tid, isFormer) {
    const id = this.description.old || tid <= 0 ? '' : String(tid);
    const identity = id ? `${pid}/${id}` : `name ${name}`;
    const lane = this.laneByIdentity.get(identity) ?? this.lanes.length;
    this.laneByIdentity.set(identity, lane);
    if (!isFormer || !this.lanes[lane]) this.lanes[lane] = {name, id};
    return lane;
  }

  /** @param {number} place */
  positionOf(place) {
    const {placeSources, sources} = this.description;
    const source = sources[placeSources[2 * place]];
    return source ? {source, line: placeSources[2 * place + 1]} : null;
  }
}
