// The buttons, the search field, the filters in force and the breadcrumb.
'use strict';

const MOST_CRUMBS = 7;

class Toolbar {
  /** @param {Page} page */
  constructor(page) {
    const {events} = page.catalog.description;
    this.page = page;
    this.search = /** @type {HTMLInputElement} */ (byId('search'));
    this.events = /** @type {HTMLSelectElement} */ (byId('event'));
    this.events.append(...events.map(({name}) => element('option', {}, name)));
    this.events.hidden = events.length < 2;
    this.events.onchange = () => page.showEvent(this.events.selectedIndex);
    // One step of the history for a search, however it is typed.
    this.search.oninput = () =>
      page.change({search: this.search.value}, this.search.value && 'search');
    byId('invert').onclick = () => page.change({inverted: !page.view.inverted, zoom: []});
    byId('by-thread').onclick = () => page.change({byThread: !page.view.byThread, zoom: []});
    byId('by-thread').hidden = [...page.catalog.frameByThreadName.keys()].every((name) => !name);
    byId('show-table').onclick = () => page.prefer({table: !page.view.table});
    byId('theme').onclick = () => page.prefer({theme: page.theme === 'dark' ? 'light' : 'dark'});
    byId('show-help').onclick = () => /** @type {HTMLDialogElement} */ (byId('help')).showModal();
  }

  /** @param {Scene} scene */
  show(scene) {
    const {view} = scene;
    this.events.selectedIndex = view.event;
    byId('invert').setAttribute('aria-pressed', String(view.inverted));
    byId('by-thread').setAttribute('aria-pressed', String(view.byThread));
    byId('show-table').setAttribute('aria-pressed', String(view.table));
    this.showSearch(scene);
    this.showFilters(scene);
    this.showBreadcrumb(scene);
  }

  /** @param {Scene} scene */
  showSearch({view, search, scope, tallies}) {
    const output = byId('matched');
    if (this.search.value !== view.search) this.search.value = view.search;
    this.search.setAttribute('aria-invalid', String(search.problem !== ''));
    output.className = search.problem ? 'warning' : '';
    if (!search.isActive) {
      output.textContent = search.problem && `Not a regular expression: ${search.problem}`;
      return;
    }
    const functions = tallies.filter((tally) => tally && search.matches[tally.key]).length;
    const {weight} = search.amountIn(scope);
    const amount = weightWithUnit(weight, scope.stacks.event);
    output.replaceChildren(
      ...(functions
        ? [
            element('b', {}, shareText(weight, scope.whole)),
            ` matched: ${amount} in ${countText(functions, 'function')}`,
          ]
        : ['No match']),
    );
  }

  /** @param {Scene} scene */
  showFilters({view: {range, threads, merged}, catalog, scope}) {
    const {event} = scope.stacks;
    /** @type {HTMLElement[]} */
    const parts = [];
    /** @type {(text: string, undoing: Partial<View>) => void} */
    const chip = (text, undoing) => {
      parts.push(
        element('button', {title: 'Remove', onclick: () => this.page.change(undoing)}, `× ${text}`),
      );
    };
    if (merged >= 0) chip(`all calls of ${catalog.frames[merged].label}`, {merged: -1, zoom: []});
    if (range.length) chip(rangeText(range, catalog.description), {range: []});
    if (threads.length) {
      chip(
        threads.length > 1
          ? countText(threads.length, 'thread')
          : laneText(catalog.lanes[threads[0]]),
        {threads: []},
      );
    }
    if (range.length || threads.length) {
      const {weight} = scope.all;
      parts.push(
        element(
          'span',
          {className: 'muted'},
          `${weightWithUnit(weight, event)}, ${shareText(weight, event.totals.wholeWeight)} of all`,
        ),
      );
    }
    byId('filters').replaceChildren(...parts);
  }

  /** @param {Scene} scene */
  showBreadcrumb({catalog, zoomed}) {
    const path = zoomed.path();
    const skipped = path.length > MOST_CRUMBS ? path.splice(2, path.length - MOST_CRUMBS) : [];
    byId('breadcrumb').replaceChildren(
      ...path.flatMap((box, i) => {
        const {label} = catalog.frames[box.frame];
        const onclick = () => {
          this.page.change({zoom: box.address()});
          byId('graph').focus();
        };
        const separator = skipped.length && i === 2 ? `›\xa0${skipped.length}\xa0more\xa0›` : '›';
        return [
          ...(i ? [separator] : []),
          element('button', {className: 'plain', title: label, onclick}, label),
        ];
      }),
    );
  }
}
