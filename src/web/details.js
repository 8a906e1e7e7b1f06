// The selected function: its callers, its callees and its hot source lines.
'use strict';

const MOST_NEIGHBOURS = 100;
const MOST_SOURCE_LINES = 200;
const CONTEXT_LINES = 2;

class Details {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.holder = byId('details');
    this.shown = new Memo();
  }

  /** @param {Scene} scene */
  show(scene) {
    this.shown.get([scene.scope, scene.view.selected, scene.view.merged], () => {
      const hadFocus = this.holder.contains(document.activeElement);
      this.holder.replaceChildren(...this.contentOf(scene));
      if (hadFocus) this.holder.querySelector('button')?.focus();
      const [source, hottest] = [byId('source'), byId('hottest')];
      if (hottest) {
        source.scrollTop =
          hottest.getBoundingClientRect().top -
          source.getBoundingClientRect().top -
          source.clientHeight / 2;
      }
    });
  }

  /** @param {Scene} scene */
  contentOf({catalog, scope, tallies, view: {selected, merged}}) {
    if (selected < 0) return [];
    const frame = catalog.frames[selected];
    const tally = tallies[selected];
    if (!tally) return [element('p', {}, `${frame.label} has no samples in this selection.`)];
    const {callers, callees, lines} = sumSurroundings(scope, selected);
    const facts = [
      baseName(frame.binary),
      `self ${figuresText(tally.self, scope)}`,
      `total ${figuresText(tally.total, scope)}`,
    ];
    return [
      element(
        'div',
        {className: 'heading'},
        element('h2', {title: frame.label}, ...markedName(catalog, tally)),
        element('span', {className: 'muted'}, facts.filter(Boolean).join(' · ')),
        element(
          'button',
          {
            id: 'merge',
            title: 'One graph of all that it calls or, inverted, of all that calls it (m)',
            ariaPressed: String(merged === selected),
            onclick: () => this.page.toggleMerging(),
          },
          'Merge calls',
        ),
        element(
          'button',
          {ariaLabel: 'Close', onclick: () => this.page.change({selected: -1})},
          '×',
        ),
      ),
      element(
        'div',
        {id: 'neighbours'},
        element('div', {id: 'callers'}, this.neighbourTable('Callers', callers, scope)),
        element('div', {id: 'callees'}, this.neighbourTable('Callees', callees, scope)),
      ),
      ...(lines.length ? [sourcePane(lines, scope)] : []),
    ];
  }

  /**
   * @param {string} title
   * @param {Tally[]} tallies
   * @param {Scope} scope
   */
  neighbourTable(title, tallies, scope) {
    const rows = tallies.slice(0, MOST_NEIGHBOURS).map(({key, total}) => {
      const {label} = this.page.catalog.frames[key];
      const row = element(
        'tr',
        {},
        shareCell(total.weight, scope),
        ...(scope.old ? [changeCell(total, scope)] : []),
        element('td', {}, element('button', {className: 'plain', title: label}, label)),
      );
      row.dataset.frame = String(key);
      return row;
    });
    const count =
      tallies.length > rows.length ? `${rows.length} of ${tallies.length}` : rows.length || 'none';
    const headings = [
      element('th', {className: 'number'}, 'Total'),
      ...(scope.old ? [element('th', {className: 'change'}, 'Change')] : []),
      element('th', {}, `${title} (${count})`),
    ];
    return headedTable(headings, rows);
  }
}

/**
 * @param {Amount} amount
 * @param {Scope} scope
 */
function figuresText({weight, oldWeight}, {whole, stacks: {event}}) {
  const share = shareText(weight, whole);
  if (!event.old) return share;
  return `${share} (${weightText(oldWeight, event)} → ${weightText(weight, event)})`;
}

/**
 * @param {Tally[]} lines The heaviest first.
 * @param {Scope} scope
 * @returns {HTMLElement} With a table for each file.
 */
function sourcePane(lines, scope) {
  /** @type {Map<Source, Map<number, Tally>>} */
  const files = new Map();
  for (const tally of lines.slice(0, MOST_SOURCE_LINES)) {
    const position = scope.stacks.catalog.positionOf(tally.key);
    if (position)
      files.set(
        position.source,
        (files.get(position.source) ?? new Map()).set(position.line, tally),
      );
  }
  const tables = [...files].map(([source, hot]) => {
    const shown = new Set(hot.keys());
    for (const line of hot.keys()) {
      for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++) {
        if (source.lines?.[near] !== undefined) shown.add(near);
      }
    }
    const rows = [...shown]
      .sort((a, b) => a - b)
      .map((line, i) => {
        const tally = hot.get(line);
        const text = source.lines?.[line] ?? '';
        return element(
          'tr',
          {
            className: i && source.lines && !shown.has(line - 1) ? 'gap' : '',
            ...(tally === lines[0] && {id: 'hottest'}),
          },
          shareCell(tally?.self.weight ?? 0, scope),
          shareCell(tally?.total.weight ?? 0, scope),
          element('td', {className: 'line'}, String(line)),
          element('td', {className: 'code', title: text}, text),
        );
      });
    const headings = [
      element('th', {className: 'number'}, 'Self'),
      element('th', {className: 'number'}, 'Total'),
      element('th', {className: 'line'}, 'Line'),
      element(
        'th',
        {title: source.path},
        baseName(source.path),
        source.lines ? '' : ' (text not included)',
        source.isChanged
          ? element('span', {className: 'warning'}, ' changed since the build')
          : '',
      ),
    ];
    return headedTable(headings, rows);
  });
  return element('div', {id: 'source', tabIndex: 0, ariaLabel: 'Source lines'}, ...tables);
}

/**
 * @param {HTMLElement[]} headings
 * @param {HTMLElement[]} rows
 */
function headedTable(headings, rows) {
  const head = element('thead', {}, element('tr', {}, ...headings));
  return element('table', {}, head, element('tbody', {}, ...rows));
}
