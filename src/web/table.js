// The sortable table of functions.
'use strict';

const ROWS_AT_A_TIME = 30;

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string[]} classes Of its cells.
 * @property {(a: Tally, b: Tally) => number} compare
 * @property {(tally: Tally, scope: Scope) => HTMLElement[]} cells
 */

/**
 * @param {number} weight
 * @param {Scope} scope
 */
function shareCell(weight, {whole}) {
  const cell = element('td', {className: 'number share'}, weight ? shareText(weight, whole) : '');
  cell.style.setProperty('--share', `${whole ? (100 * weight) / whole : 0}%`);
  return cell;
}

/**
 * @param {Amount} amount
 * @param {Scope} scope
 */
function changeCell(amount, {stacks: {event}}) {
  const paint = paintOfChange(amount);
  const before = weightWithUnit(amount.oldWeight, event);
  const title = `${relativeChangeText(amount)} from ${before}: ${PAINT_MEANINGS[paint]}`;
  return element(
    'td',
    {className: paint === 'same' ? 'change muted' : 'change', title},
    ...(amount.isEmpty ? [] : [changeText(amount, event), ' ', swatch(paint)]),
  );
}

/**
 * @param {Catalog} catalog
 * @returns {Column[]}
 */
function columnsOf(catalog) {
  const {description, frames} = catalog;
  /** @type {(part: 'self'|'total', title: string) => Column[]} */
  const measures = (part, title) => {
    /** @type {Column} */
    const share = {
      key: part,
      title,
      classes: ['number'],
      compare: (a, b) => b[part].weight - a[part].weight || b.total.weight - a.total.weight,
      cells: (tally, scope) => [shareCell(tally[part].weight, scope)],
    };
    return description.old
      ? [
          share,
          {
            key: `${part}Change`,
            title: 'Change',
            classes: ['change'],
            compare: (a, b) => Math.abs(b[part].change) - Math.abs(a[part].change),
            cells: (tally, scope) => [changeCell(tally[part], scope)],
          },
        ]
      : [
          {
            ...share,
            classes: ['number', 'amount'],
            cells: ({[part]: {weight}}, scope) => [
              shareCell(weight, scope),
              element(
                'td',
                {className: 'amount'},
                weight ? weightText(weight, scope.stacks.event) : '',
              ),
            ],
          },
        ];
  };
  /** @type {(a: string, b: string) => number} */
  const alphabetically = (a, b) => Number(a > b) - Number(a < b);
  return [
    ...measures('self', 'Self'),
    ...measures('total', 'Total'),
    {
      key: 'name',
      title: 'Function',
      classes: ['name'],
      compare: (a, b) => alphabetically(frames[a.key].name, frames[b.key].name),
      cells: (tally) => [
        element(
          'td',
          {className: 'name', title: frames[tally.key].name},
          ...markedName(catalog, tally),
        ),
      ],
    },
    {
      key: 'binary',
      title: 'Binary',
      classes: ['binary'],
      compare: (a, b) =>
        alphabetically(frames[a.key].binary, frames[b.key].binary) || b.self.weight - a.self.weight,
      cells: ({key}) => [
        element(
          'td',
          {className: 'binary', title: frames[key].binary},
          baseName(frames[key].binary),
        ),
      ],
    },
  ];
}

class FunctionTable {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.holder = byId('functions');
    this.columns = columnsOf(page.catalog);
    this.body = element('tbody', {});
    /** @type {Tally[]} Rows are made as they are scrolled to. */
    this.listed = [];
    this.sorting = new Memo();
    this.listing = new Memo();
    this.headings = this.columns.map(({key, title}) =>
      element(
        'th',
        {},
        element(
          'button',
          {
            className: 'plain',
            onclick: () =>
              page.change(
                {sort: key, reversed: key === page.view.sort && !page.view.reversed},
                {replaces: true},
              ),
          },
          title,
        ),
      ),
    );
    this.holder.append(
      element(
        'table',
        {},
        element(
          'thead',
          {},
          element(
            'tr',
            {},
            ...this.columns.flatMap(({classes}, i) =>
              classes.map((className, n) =>
                Object.assign(n ? element('th', {}) : this.headings[i], {className}),
              ),
            ),
          ),
        ),
        this.body,
      ),
    );
    this.holder.onscroll = () => this.fill();
    new ResizeObserver(() => this.fill()).observe(this.holder);
  }

  /** @param {Scene} scene */
  show({view, tallies, search}) {
    const column = this.columns.find(({key}) => key === view.sort) ?? this.columns[0];
    const sorted = this.sorting.get([tallies, column, view.reversed], () => {
      const rows = tallies.filter((tally) => tally !== undefined).sort(column.compare);
      return view.reversed ? rows.reverse() : rows;
    });
    this.listing.get([sorted, search], () => {
      this.listed = search.isActive ? sorted.filter(({key}) => search.matches[key]) : sorted;
      this.holder.scrollTop = 0;
      this.body.replaceChildren();
      this.addRows();
      this.fill();
    });
    const isAscending = view.reversed !== ['name', 'binary'].includes(column.key);
    this.headings.forEach((heading, i) => {
      heading.ariaSort =
        this.columns[i] !== column ? null : isAscending ? 'ascending' : 'descending';
    });
    for (const row of this.body.rows)
      row.ariaSelected = String(row.dataset.frame === String(view.selected));
  }

  addRows() {
    const {scope, view} = this.page.scene;
    const made = this.body.rows.length;
    for (const tally of this.listed.slice(made, made + ROWS_AT_A_TIME)) {
      const row = element(
        'tr',
        {
          ariaSelected: String(tally.key === view.selected),
          onclick: () => this.page.change({selected: tally.key}),
          ondblclick: () => this.page.change({merged: tally.key, zoom: []}),
        },
        ...this.columns.flatMap(({cells}) => cells(tally, scope)),
      );
      row.dataset.frame = String(tally.key);
      this.body.append(row);
    }
  }

  fill() {
    const {scrollHeight, scrollTop, clientHeight} = this.holder;
    const hasAll = this.body.rows.length === this.listed.length;
    if (hasAll || scrollHeight - scrollTop >= 2 * clientHeight) return;
    this.addRows();
    this.fill();
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} Whether the key means something here.
   */
  press({key}) {
    if (key !== 'ArrowUp' && key !== 'ArrowDown') return false;
    const rows = [...this.body.rows];
    const at = rows.findIndex((row) => row.ariaSelected === 'true');
    const row = rows[clamp(at + (key === 'ArrowUp' ? -1 : 1), 0, rows.length - 1)];
    if (row) {
      this.page.change({selected: Number(row.dataset.frame)}, {replaces: true});
      row.scrollIntoView({block: 'nearest'});
    }
    return true;
  }
}

/** Lets the reader drag the border between the graph and the table. */
function makePanelResizable() {
  const splitter = byId('splitter');
  splitter.onpointerdown = (event) => {
    event.preventDefault();
    splitter.setPointerCapture(event.pointerId);
  };
  splitter.onpointermove = ({pointerId, clientY}) => {
    if (!splitter.hasPointerCapture(pointerId)) return;
    byId('panel').style.height = `${100 * Math.max(0, 1 - clientY / innerHeight)}vh`;
  };
}
