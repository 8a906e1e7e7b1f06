// Numbers as text.
'use strict';

const GROUPED = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});

/**
 * @param {number} count
 * @param {string} noun
 */
function countText(count, noun) {
  return `${GROUPED.format(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} nanoseconds */
function durationText(nanoseconds) {
  if (nanoseconds >= 1e9) return `${(nanoseconds / 1e9).toFixed(2)} s`;
  if (nanoseconds >= 1e5 || !nanoseconds) return `${(nanoseconds / 1e6).toFixed(1)} ms`;
  return `${(nanoseconds / 1e3).toFixed(1)} µs`;
}

/**
 * A time since the start, with the digits that tell it from one `step` later.
 * @param {number} nanoseconds
 * @param {number} step
 */
function instantText(nanoseconds, step) {
  return `${(nanoseconds / 1e9).toFixed(clamp(Math.ceil(9 - Math.log10(step) - 1e-9), 0, 9))} s`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function shareText(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return part && percent < 0.005 ? '<0.01%' : `${percent.toFixed(2)}%`;
}

/**
 * @param {number} weight
 * @param {EventDescription} event
 */
function weightText(weight, event) {
  if (event.unit === 'ns') return durationText(weight);
  return weight < 1e9 ? GROUPED.format(weight) : `${(weight / 1e9).toFixed(2)} G`;
}

/**
 * @param {number} weight
 * @param {EventDescription} event
 */
function weightWithUnit(weight, event) {
  return event.unit === 'ns' ? durationText(weight) : countText(weight, event.unit.slice(0, -1));
}

/**
 * @param {Amount} amount
 * @param {EventDescription} event
 */
function changeText({change}, event) {
  return change ? `${change > 0 ? '+' : '−'}${weightText(Math.abs(change), event)}` : '0';
}

/** @param {Amount} amount */
function relativeChangeText({change, oldWeight}) {
  if (!oldWeight) return change ? 'new' : '';
  return `${change < 0 ? '−' : '+'}${shareText(Math.abs(change), oldWeight)}`;
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
