// The keys that work all over the page. The help in page.html lists them.
'use strict';

/** @returns {Partial<View>[]} What narrows the view, undone, in the order of Esc. */
function widenings() {
  return [{search: ''}, {zoom: []}, {merged: -1}, {range: []}, {threads: []}, {selected: -1}];
}

/**
 * Where a key leads in a list; undefined if it is not one that moves.
 * @param {string} key
 * @param {{at: number, count: number, inSight: number}} list `at` is -1 before the first move.
 */
function indexAfterKey(key, {at, count, inSight}) {
  const screenful = Math.max(1, Math.floor(inSight) - 1);
  const index = new Map([
    ['ArrowUp', at - 1],
    ['ArrowDown', at + 1],
    ['PageUp', at - screenful],
    ['PageDown', at + screenful],
    ['Home', 0],
    ['End', count - 1],
  ]).get(key);
  return index === undefined ? index : clamp(index, 0, count - 1);
}

/** @param {Page} page */
function listenToKeys(page) {
  const {search, events} = page.toolbar;
  /** @param {string} id */
  const button = (id) => () => byId(id).hidden || byId(id).click();
  const startSearch = () => {
    search.focus();
    search.select();
  };
  /** @param {Partial<View>} changes */
  const hasEffect = (changes) =>
    fragmentOf({...page.view, ...changes}, page.catalog) !== fragmentOf(page.view, page.catalog);
  /** @type {Map<string, () => unknown>} */
  const actions = new Map(
    Object.entries({
      '/': startSearch,
      '?': button('show-help'),
      i: button('invert'),
      t: button('by-thread'),
      f: button('show-table'),
      d: button('theme'),
      m: () => page.toggleMerging(),
      e: () => page.showEvent((page.view.event + 1) % events.length),
      0: () => page.change(Object.assign({}, ...widenings())),
      Escape: () => page.change(widenings().find(hasEffect) ?? {}),
      Backspace: () => page.change({zoom: page.scene.zoomed.address().slice(0, -1)}),
    }),
  );

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} Whether the key means something.
   */
  const press = (event) => {
    const {key, target} = event;
    if (event.altKey || event.isComposing || byId('help').hasAttribute('open')) return false;
    if ((event.ctrlKey || event.metaKey) && key !== 'Enter') return false;
    if (target === search) {
      if (key === 'Escape') page.change({search: ''});
      if (key !== 'Escape' && key !== 'Enter') return false;
      byId('graph').focus();
      return true;
    }
    if (target === byId('timeline') && page.timeline.press(event)) return true;
    if (target === byId('functions') && page.table.press(event)) return true;
    if ((target === byId('graph') || target === document.body) && page.graph.press(event))
      return true;
    actions.get(key)?.();
    return actions.has(key);
  };
  addEventListener('keydown', (event) => {
    if (press(event)) event.preventDefault();
  });
}
