// Keeps a result for as long as what it was made from stays the same.
'use strict';

class Memo {
  /** @type {unknown[]|null} */
  inputs = null;
  /** @type {unknown} */
  result = null;

  /**
   * @template T
   * @param {unknown[]} inputs
   * @param {() => T} make
   * @returns {T}
   */
  get(inputs, make) {
    if (!this.inputs?.every((input, i) => input === inputs[i])) {
      this.result = make();
      this.inputs = inputs;
    }
    return /** @type {T} */ (this.result);
  }
}
