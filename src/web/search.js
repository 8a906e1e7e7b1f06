// Which functions a name or a regular expression matches, and which stacks have one.
'use strict';

/**
 * Names are full of what a regular expression gives a meaning, so a text is one only if it is
 * in no name. Case matters if it has a capital, other than in an escape.
 * @param {string} text
 * @param {string[]} names
 * @returns {(name: string) => boolean}
 * @throws {SyntaxError}
 */
function matcherOf(text, names) {
  const flags = /\p{Lu}/u.test(text.replace(/\\./g, '')) ? '' : 'i';
  const escaped = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  if (escaped !== text && names.includes(text)) return (name) => name === text;
  const literal = new RegExp(escaped, flags);
  // As patterns, such as `[blocked]` and `f()` would be pointless, and match what they do not name.
  const isLiteral =
    escaped === text ||
    /^\[[^\]]*\]$|^[^\\]*\(\)$/.test(text) ||
    names.some((name) => literal.test(name));
  const expression = isLiteral ? literal : new RegExp(text, flags);
  return (name) => expression.test(name);
}

class Search {
  /**
   * @param {Stacks} stacks
   * @param {string} pattern
   */
  constructor(stacks, pattern) {
    const {count, parents, frames, catalog} = stacks;
    this.stacks = stacks;
    this.problem = '';
    /** By frame. */
    this.matches = new Uint8Array(catalog.frames.length);
    try {
      const names = pattern ? catalog.functionNames : [];
      const isMatch = matcherOf(pattern, names);
      names.forEach((name, frame) => (this.matches[frame] = Number(isMatch(name))));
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
