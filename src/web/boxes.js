// The boxes of the flame graph: stacks merged by function, from either end.
//
// A box is split into its children only when it is wide enough to be drawn, so the work follows
// what is on the screen.
'use strict';

class Box extends Amount {
  /** @type {number[]} The nodes that it merges. */
  nodes = [];
  /** @type {Box[]|null} */
  children = null;

  /**
   * @param {number} frame
   * @param {Box|null} parent
   * @param {boolean} isInverted
   */
  constructor(frame, parent, isInverted) {
    super();
    this.frame = frame;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** For each of `nodes`, the one whose weight it stands for. */
    this.origins = isInverted ? [] : this.nodes;
  }

  /** From the root to this one. */
  path() {
    const boxes = [];
    for (let box = /** @type {Box|null} */ (this); box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  /** As View.zoom has it. */
  address() {
    return this.path()
      .slice(1)
      .map(({frame}) => frame);
  }
}

class BoxTree {
  /**
   * @param {Scope} scope
   * @param {Pick<View, 'inverted'|'byThread'|'merged'>} shape
   */
  constructor(scope, {inverted, byThread, merged}) {
    const {count, ends, frames, catalog} = scope.stacks;
    this.scope = scope;
    this.isInverted = inverted;
    this.isByThread = byThread;
    this.startsAtLeaves = inverted && merged < 0;
    this.root = new Box(merged < 0 ? catalog.root : merged, null, inverted);
    if (this.startsAtLeaves) {
      scope.add(this.root, 0, count);
      return;
    }
    const {frame} = this.root;
    for (
      let node = 0;
      (node = frames.indexOf(frame, node)) >= 0 && node < count;
      node = ends[node]
    ) {
      if (scope.has(node, ends[node])) this.include(this.root, node, node);
    }
  }

  /**
   * The end of the nodes whose weight an origin stands for.
   * @param {number} origin
   */
  endOf(origin) {
    return this.startsAtLeaves ? origin + 1 : this.scope.stacks.ends[origin];
  }

  /**
   * @param {Box} box
   * @param {number} node
   * @param {number} origin
   */
  include(box, node, origin) {
    box.nodes.push(node);
    if (this.isInverted) box.origins.push(origin);
    this.scope.add(box, origin, this.endOf(origin));
  }

  /** @param {number} node */
  isShown(node) {
    const {parents, frames, catalog} = this.scope.stacks;
    return (
      parents[node] > 0 || (node > 0 && this.isByThread && catalog.frames[frames[node]].name !== '')
    );
  }

  /**
   * @param {Box} box
   * @param {(node: number, origin: number) => void} visit
   */
  eachNextNode(box, visit) {
    const {scope} = this;
    const {count, parents, ends} = scope.stacks;
    if (this.startsAtLeaves && !box.parent) {
      for (let node = 1; node < count; node++) {
        if (scope.has(node, node + 1) && this.isShown(node)) visit(node, node);
      }
    } else if (this.isInverted) {
      box.nodes.forEach((node, i) => {
        if (this.isShown(parents[node])) visit(parents[node], box.origins[i]);
      });
    } else {
      for (const parent of box.nodes) {
        for (let node = parent + 1; node < ends[parent];) {
          const isShown = parent > 0 || this.isShown(node);
          if (isShown && scope.has(node, ends[node])) visit(node, node);
          node = isShown ? ends[node] : node + 1;
        }
      }
    }
  }

  /**
   * @param {Box} box
   * @returns {Box[]} The heaviest first.
   */
  childrenOf(box) {
    if (box.children) return box.children;
    const {frames} = this.scope.stacks;
    /** @type {Map<number, Box>} */
    const byFrame = new Map();
    this.eachNextNode(box, (node, origin) => {
      let child = byFrame.get(frames[node]);
      if (!child) byFrame.set(frames[node], (child = new Box(frames[node], box, this.isInverted)));
      this.include(child, node, origin);
    });
    box.children = [...byFrame.values()]
      .filter(({weight}) => weight > 0)
      .sort((a, b) => b.weight - a.weight || a.frame - b.frame);
    return box.children;
  }

  /**
   * As far as the address leads.
   * @param {number[]} address
   */
  find(address) {
    let box = this.root;
    for (const frame of address) {
      const child = this.childrenOf(box).find((child) => child.frame === frame);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** @param {Box} box */
  isInlined(box) {
    return box.nodes.length > 0 && box.nodes.every((node) => this.scope.stacks.isInlined(node));
  }

  /**
   * The stacks that end in the box's function.
   * @param {Box} box
   */
  selfOf(box) {
    const self = new Amount();
    box.nodes.forEach((node, i) => {
      if (node === box.origins[i]) this.scope.add(self, node, node + 1);
    });
    return self;
  }

  /**
   * The source line with most of the box's weight.
   * @param {Box} box
   */
  positionOf(box) {
    const {weights, stacks} = this.scope;
    /** @type {Map<number, number>} */
    const byPlace = new Map();
    let best = -1;
    let most = 0;
    box.origins.forEach((origin, i) => {
      const place = stacks.places[box.nodes[i]];
      const weight = (byPlace.get(place) ?? 0) + weights[this.endOf(origin)] - weights[origin];
      byPlace.set(place, weight);
      if (weight > most) [best, most] = [place, weight];
    });
    return stacks.catalog.positionOf(best);
  }

  /**
   * Whether the box or one below it matches.
   * @param {Box} box
   * @param {Search} search
   */
  leadsToMatch(box, search) {
    return box.nodes.some((node) =>
      this.isInverted ? search.inside[node] : search.isBelow(this.scope, node),
    );
  }
}
