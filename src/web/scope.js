// The weights of an event's stacks within the chosen time and threads.
'use strict';

class Amount {
  weight = 0;
  samples = 0;
  oldWeight = 0;
  /** Of the weights of both sides' samples: the variance of the change. */
  squares = 0;

  get change() {
    return this.weight - this.oldWeight;
  }

  get isEmpty() {
    return !this.weight && !this.samples && !this.oldWeight;
  }
}

/** @param {Float64Array} numbers Become their running sum. */
function accumulate(numbers) {
  for (let i = 1; i < numbers.length; i++) numbers[i] += numbers[i - 1];
}

/** Each column is a running sum: at a node, it has the stacks that end in the nodes before. */
class Scope {
  /**
   * @param {Stacks} stacks
   * @param {number[]} range The first slot and the one after the last, or empty for all.
   * @param {number[]} lanes Empty for all.
   */
  constructor(stacks, range, lanes) {
    const column = () => new Float64Array(stacks.count + 1);
    this.stacks = stacks;
    this.weights = column();
    this.samples = column();
    this.old = stacks.event.old && {weights: column(), squares: column()};
    this.addNewSide(range);
    this.addOldSide();

    const chosen = new Set(lanes);
    const leftOut = stacks.threads.filter(({lane}) => chosen.size && !chosen.has(lane));
    for (const sums of [this.weights, this.samples, ...Object.values(this.old ?? {})]) {
      for (const {node} of leftOut) sums.fill(0, node + 1, stacks.ends[node] + 1);
      accumulate(sums);
    }
    this.all = this.add(new Amount(), 0, stacks.count);
    /** What shares are taken of. */
    this.whole = range.length || lanes.length ? this.all.weight : stacks.event.totals.wholeWeight;
  }

  /** @param {number[]} range */
  addNewSide(range) {
    const {stacks} = this;
    const {leaves} = stacks;
    const {weights, samples} = range.length
      ? stacks.sumLeaves(range[0], range[1])
      : stacks.leafSums;
    for (let leaf = 0; leaf < leaves.length; leaf++) {
      this.weights[leaves[leaf] + 1] += weights[leaf];
      this.samples[leaves[leaf] + 1] += samples[leaf];
    }
  }

  addOldSide() {
    const {
      oldNodes,
      leaves,
      leafOrigins,
      leafSums,
      event: {old},
    } = this.stacks;
    if (!old || !oldNodes || !this.old) return;
    const {weights, squares} = this.old;
    for (let i = 0; i < oldNodes.length; i++) {
      weights[oldNodes[i] + 1] += old.weights[i];
      squares[oldNodes[i] + 1] += old.weights[i] * old.typicalWeights[i];
    }
    leaves.forEach((node, leaf) => {
      squares[node + 1] += leafSums.weights[leaf] * old.newTypicalWeights[leafOrigins[leaf]];
    });
  }

  /**
   * Adds the stacks that end in the nodes from `start` up to `end`.
   * @param {Amount} amount
   * @param {number} start
   * @param {number} end
   */
  add(amount, start, end) {
    amount.weight += this.weights[end] - this.weights[start];
    amount.samples += this.samples[end] - this.samples[start];
    if (this.old) {
      amount.oldWeight += this.old.weights[end] - this.old.weights[start];
      amount.squares += this.old.squares[end] - this.old.squares[start];
    }
    return amount;
  }

  /**
   * Whether any stack ends in the nodes from `start` up to `end`.
   * @param {number} start
   * @param {number} end
   */
  has(start, end) {
    return (
      this.samples[end] > this.samples[start] ||
      (this.old !== null && this.old.weights[end] > this.old.weights[start])
    );
  }
}
