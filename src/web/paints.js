// What each colour means. theme.css has the colours themselves.
'use strict';

const PAINT_MEANINGS = {
  user: 'user',
  inlined: 'inlined',
  jit: 'JIT',
  kernel: 'kernel',
  blocked: 'blocked',
  runnable: 'runnable',
  truncated: 'truncated',
  thread: 'thread',
  'much-less': 'much less',
  less: 'less',
  same: 'within noise',
  more: 'more',
  'much-more': 'much more',
};

/** @typedef {keyof typeof PAINT_MEANINGS} Paint */

/**
 * @param {Frame} frame
 * @param {boolean} isInlined
 * @returns {Paint}
 */
function paintOfKind(frame, isInlined) {
  return isInlined ? 'inlined' : frame.kind;
}

/**
 * An opacity that sets neighbours of one kind slightly apart.
 * @param {Paint} paint
 * @param {number} frame
 */
function shadeOf(paint, frame) {
  return paint === 'user' || paint === 'kernel' || paint === 'jit'
    ? 1 - ((frame * 3) % 5) * 0.045
    : 1;
}

/**
 * By the rule of src/flame/svg.c.
 * @param {Amount} amount
 * @returns {Paint}
 */
function paintOfChange({change, weight, oldWeight, squares}) {
  if (change * change <= 9 * Math.max(squares, 0)) return 'same';
  const isLarge = 3 * Math.abs(change) >= Math.max(weight, oldWeight);
  if (change > 0) return isLarge ? 'much-more' : 'more';
  return isLarge ? 'much-less' : 'less';
}

/**
 * @param {Catalog} catalog
 * @returns {Paint[]}
 */
function paintsInUse({description, frames, functionCount}) {
  if (description.old) return ['much-less', 'less', 'same', 'more', 'much-more'];
  /** @type {Set<Paint>} */
  const used = new Set(frames.slice(0, functionCount).map(({kind}) => kind));
  if (description.placeInlined.includes(1)) used.add('inlined');
  return /** @type {Paint[]} */ (Object.keys(PAINT_MEANINGS)).filter((paint) => used.has(paint));
}

/** @param {Paint} paint */
function swatch(paint) {
  const made = element('span', {className: 'swatch', title: PAINT_MEANINGS[paint]});
  made.style.background = `var(--${paint})`;
  return made;
}

/**
 * With its kind's colour, unless colours stand for changes.
 * @param {Catalog} catalog
 * @param {Tally} tally
 */
function markedName({frames, description, isCalled}, {key}) {
  return [
    ...(description.old ? [] : [swatch(paintOfKind(frames[key], !isCalled[key]))]),
    frames[key].name,
  ];
}

/** @returns {(name: string) => string} The present theme's colours, for a canvas. */
function readColours() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const colours = {};
  return (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
}
