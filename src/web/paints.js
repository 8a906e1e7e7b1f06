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
  unsampled: 'unsampled CPU time',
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
 * Whether it stands for something other than code.
 * @param {Frame} frame
 */
function isMark({kind}) {
  return kind === 'truncated' || kind === 'unsampled' || kind === 'blocked' || kind === 'runnable';
}

/**
 * @param {Amount} total Of a function, in a comparison.
 * @returns {'new'|'gone'|''}
 */
function fateOf({weight, oldWeight}) {
  return !oldWeight ? 'new' : !weight ? 'gone' : '';
}

/**
 * With its kind's colour or, in a comparison, with whether it is new or gone.
 * @param {Catalog} catalog
 * @param {Tally} tally
 */
function markedName({frames, description, isCalled}, {key, total}) {
  const frame = frames[key];
  const label = isMark(frame) ? element('i', {}, frame.label) : frame.label;
  if (!description.old) return [swatch(paintOfKind(frame, !isCalled[key])), label];
  const fate = fateOf(total);
  return fate ? [element('span', {className: `fate ${fate}`}, fate), ' ', label] : [label];
}

/** @returns {(name: string) => string} The present theme's colours, for a canvas. */
function readColours() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const colours = {};
  return (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
}
