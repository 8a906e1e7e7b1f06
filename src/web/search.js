// Which functions a regular expression matches, and which stacks have one.
'use strict';

class Search {
  /**
   * @param {Stacks} stacks
   * @param {string} pattern Case matters if it has a capital, other than in an escape.
   */
  constructor(stacks, pattern) {
    const {count, parents, frames, catalog} = stacks;
    this.stacks = stacks;
    this.problem = '';
    /** By frame. */
    this.matches = new Uint8Array(catalog.frames.length);
    try {
      const expression = new RegExp(
        pattern,
        /\p{Lu}/u.test(pattern.replace(/\\./g, '')) ? '' : 'i',
      );
      for (let frame = 0; pattern && frame < catalog.functionCount; frame++) {
        this.matches[frame] = Number(expression.test(catalog.frames[frame].name));
      }
    } catch (error) {
      this.problem = String(error).replace(/^.*: /, '');
    }
    this.isActive = pattern !== '' && !this.problem;
    /** By node: it or one of its callers matches. */
    const inside = (this.inside = new Uint8Array(this.isActive ? count : 0));
    for (let node = 1; node < inside.length; node++) {
      inside[node] = inside[parents[node]] | this.matches[frames[node]];
    }
  }

  /**
   * The stacks with a match, each once.
   * @param {Scope} scope
   */
  amountIn(scope) {
    const amount = new Amount();
    for (let node = 0; (node = this.inside.indexOf(1, node)) >= 0; node = this.stacks.ends[node]) {
      scope.add(amount, node, this.stacks.ends[node]);
    }
    return amount;
  }

  /**
   * Whether the node or one below it matches.
   * @param {Scope} scope
   * @param {number} top
   */
  isBelow(scope, top) {
    const {ends, frames} = this.stacks;
    for (let node = top; node < ends[top]; node++) {
      if (this.matches[frames[node]] && scope.has(node, ends[node])) return true;
    }
    return false;
  }
}
