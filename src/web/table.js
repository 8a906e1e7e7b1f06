// The sortable table of functions. Only the rows that are in sight, or nearly, are made.
'use strict';

/** As page.css has it. */
const TABLE_ROW_HEIGHT = 18;
const SPARE_ROWS = 8;

class FunctionTable {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.holder = byId('functions');
    this.columns = columnsOf(page.catalog);
    this.classes = this.columns.flatMap(({classes}) => classes);
    /** @type {Tally[]} */
    this.listed = [];
    this.sorting = new Memo();
    this.listing = new Memo();
    this.revealing = new Memo();
    this.making = new Memo();
    this.headings = this.columns.map(({key, title}) => {
      const onclick = () =>
        page.prefer({sort: key, reversed: key === page.view.sort && !page.view.reversed});
      return element('th', {}, element('button', {className: 'plain', onclick}, title));
    });
    const cells = this.columns.flatMap(({classes}, i) =>
      classes.map((_, n) => (n ? element('th', {}) : this.headings[i])),
    );
    this.head = element('thead', {}, this.rowOf(cells));
    this.body = element('tbody', {});
    /** Its padding stands for the rows that are not made. */
    this.sheet = element('div', {}, element('table', {}, this.head, this.body));
    this.holder.append(this.sheet);
    this.holder.onscroll = () => this.makeRows();
    new ResizeObserver(() => this.makeRows()).observe(this.holder);
  }

  /** @param {HTMLElement[]} cells */
  rowOf(cells) {
    cells.forEach((cell, i) => (cell.className += ` ${this.classes[i]}`));
    return element('tr', {}, ...cells);
  }

  get selectedIndex() {
    const {selected} = this.page.view;
    return selected < 0 ? -1 : this.listed.findIndex(({key}) => key === selected);
  }

  get rowsInSight() {
    return (this.holder.clientHeight - this.head.offsetHeight) / TABLE_ROW_HEIGHT;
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
    });
    this.makeRows();
    // Whoever sorts wants to see what comes first.
    this.revealing.get([tallies, search, view.selected], () => this.reveal(this.selectedIndex));
    const isAscending = view.reversed !== ['name', 'binary'].includes(column.key);
    this.headings.forEach((heading, i) => {
      heading.ariaSort =
        this.columns[i] !== column ? null : isAscending ? 'ascending' : 'descending';
    });
    for (const row of this.body.rows)
      row.ariaSelected = String(row.dataset.frame === String(view.selected));
  }

  /** @param {number} index Or -1. */
  reveal(index) {
    if (index < 0) return;
    const {holder} = this;
    const top = index * TABLE_ROW_HEIGHT;
    const least = top - (this.rowsInSight - 1) * TABLE_ROW_HEIGHT;
    holder.scrollTop = Math.min(Math.max(holder.scrollTop, least), top);
    this.makeRows();
  }

  makeRows() {
    const {listed, holder, sheet} = this;
    const {scope, view} = this.page.scene;
    const first = Math.min(holder.scrollTop / TABLE_ROW_HEIGHT, listed.length);
    const from = Math.max(0, Math.floor(first / SPARE_ROWS) - 1) * SPARE_ROWS;
    const inSight = Math.ceil(holder.clientHeight / TABLE_ROW_HEIGHT);
    const to = Math.min(from + inSight + 2 * SPARE_ROWS, listed.length);
    this.making.get([listed, from, to], () => {
      const rows = listed.slice(from, to).map((tally) => {
        const row = this.rowOf(this.columns.flatMap(({cells}) => cells(tally, scope)));
        row.ariaSelected = String(tally.key === view.selected);
        row.dataset.frame = String(tally.key);
        return row;
      });
      sheet.style.paddingTop = `${from * TABLE_ROW_HEIGHT}px`;
      sheet.style.paddingBottom = `${(listed.length - to) * TABLE_ROW_HEIGHT}px`;
      this.body.replaceChildren(...rows);
    });
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} Whether the key means something here.
   */
  press({key}) {
    const {listed, selectedIndex: at} = this;
    if (key === 'Enter' && at >= 0) {
      this.page.toggleMerging();
      return true;
    }
    const list = {at, count: listed.length, inSight: this.rowsInSight};
    const index = key === 'Enter' ? 0 : indexAfterKey(key, list);
    if (index === undefined) return false;
    if (!listed.length) return true;
    this.page.change({selected: listed[index].key}, 'row');
    this.reveal(index);
    return true;
  }
}
