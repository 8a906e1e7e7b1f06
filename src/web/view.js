// All that the reader has chosen, and its form in the URL's fragment.
'use strict';

/**
 * @typedef {object} View
 * @property {number} event
 * @property {number[]} range The first slot and the one after the last, or empty.
 * @property {number[]} threads Lanes, or empty.
 * @property {boolean} inverted
 * @property {boolean} byThread
 * @property {number} merged The function at the root of the graph, or -1.
 * @property {number[]} zoom The frames from below the root to the box that fills the width.
 * @property {string} search
 * @property {number} selected A function, or -1.
 * @property {boolean} table
 * @property {string} sort A column's key.
 * @property {boolean} reversed
 * @property {string} theme 'light', 'dark', or '' for the system's.
 *
 * @typedef {Pick<View, 'table'|'sort'|'reversed'|'theme'>} Preferences
 */

const MOST_NAMES_TO_SPLIT_BY = 12;

/**
 * @param {Catalog} catalog
 * @returns {View}
 */
function defaultView({description, frameByThreadName: {size}}) {
  return {
    event: 0,
    range: [],
    threads: [],
    inverted: false,
    byThread: !description.old && size > 1 && size <= MOST_NAMES_TO_SPLIT_BY,
    merged: -1,
    zoom: [],
    search: '',
    selected: -1,
    table: true,
    sort: description.old ? 'selfChange' : 'self',
    reversed: false,
    theme: '',
  };
}

/**
 * @param {View} view
 * @returns {Preferences}
 */
function preferencesOf({table, sort, reversed, theme}) {
  return {table, sort, reversed, theme};
}

/**
 * @param {View} view
 * @param {Catalog} catalog
 */
function fragmentOf(view, catalog) {
  /** @param {View} any */
  const fields = (any) =>
    Object.entries(any).map(([key, value]) => [
      key,
      Array.isArray(value) ? value.join('.') : String(value),
    ]);
  const usual = Object.fromEntries(fields(defaultView(catalog)));
  return `#${new URLSearchParams(fields(view).filter(([key, text]) => text !== usual[key]))}`;
}

/**
 * Whatever makes no sense for this profile keeps its default.
 * @param {string} fragment
 * @param {Catalog} catalog
 * @returns {View}
 */
function viewOf(fragment, catalog) {
  const {description} = catalog;
  const fields = new URLSearchParams(fragment.slice(1));
  const usual = defaultView(catalog);
  /** @type {(key: string, limit: number) => number[]} */
  const numbers = (key, limit) => {
    const words = fields.get(key)?.split('.') ?? [];
    return words.every((word) => /^\d+$/.test(word) && Number(word) < limit)
      ? words.map(Number)
      : [];
  };
  /** @param {'inverted'|'byThread'|'table'|'reversed'} key */
  const flag = (key) => (fields.get(key) === String(!usual[key]) ? !usual[key] : usual[key]);
  /** @type {(key: 'sort'|'theme', words: string[]) => string} */
  const oneOf = (key, words) => words.find((word) => word === fields.get(key)) ?? usual[key];

  const event = numbers('event', description.events.length)[0] ?? usual.event;
  const range = numbers('range', description.slots + 1);
  const hasTimes = description.events[event]?.hasTimes && !description.old;
  return {
    event,
    range: hasTimes && range.length === 2 && range[0] < range[1] ? range : [],
    threads: [...new Set(numbers('threads', catalog.lanes.length))],
    inverted: flag('inverted'),
    byThread: flag('byThread'),
    merged: numbers('merged', catalog.functionCount)[0] ?? usual.merged,
    zoom: numbers('zoom', catalog.frames.length),
    search: fields.get('search') ?? usual.search,
    selected: numbers('selected', catalog.functionCount)[0] ?? usual.selected,
    table: flag('table'),
    sort: oneOf(
      'sort',
      columnsOf(catalog).map(({key}) => key),
    ),
    reversed: flag('reversed'),
    theme: oneOf('theme', ['light', 'dark']),
  };
}
