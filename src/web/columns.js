// The columns of the table of functions, and the cells that other tables share.
'use strict';

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string[]} classes For each of its cells.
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
 * @param {number} weight
 * @param {Scope} scope
 */
function amountCell(weight, {stacks: {event}}) {
  return element('td', {}, weight ? weightText(weight, event) : '');
}

/**
 * @param {number} weight Of one side of the amount.
 * @param {Amount} amount
 * @param {Scope} scope
 */
function sideCell(weight, amount, {stacks: {event}}) {
  return element('td', {}, amount.isEmpty ? '' : weightText(weight, event));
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
    /** @type {Column['compare']} */
    const compare = (a, b) => b[part].weight - a[part].weight || b.total.weight - a.total.weight;
    if (!description.old) {
      return [
        {
          key: part,
          title,
          classes: ['number', 'amount'],
          compare,
          cells: ({[part]: {weight}}, scope) => [
            shareCell(weight, scope),
            amountCell(weight, scope),
          ],
        },
      ];
    }
    return [
      {
        key: part,
        title,
        classes: [`number of-${part}`],
        compare,
        cells: (tally, scope) => [shareCell(tally[part].weight, scope)],
      },
      {
        key: `${part}Old`,
        title: 'Old',
        classes: [`side of-${part}`],
        compare: (a, b) => b[part].oldWeight - a[part].oldWeight,
        cells: (tally, scope) => [sideCell(tally[part].oldWeight, tally[part], scope)],
      },
      {
        key: `${part}New`,
        title: 'New',
        classes: [`side of-${part}`],
        compare,
        cells: (tally, scope) => [sideCell(tally[part].weight, tally[part], scope)],
      },
      {
        key: `${part}Change`,
        title: 'Change',
        classes: [`change of-${part}`],
        compare: (a, b) => b[part].change - a[part].change || b.total.change - a.total.change,
        cells: (tally, scope) => [changeCell(tally[part], scope)],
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
        element('td', {title: frames[tally.key].label}, ...markedName(catalog, tally)),
      ],
    },
    {
      key: 'binary',
      title: 'Binary',
      classes: ['binary'],
      compare: (a, b) =>
        alphabetically(frames[a.key].binary, frames[b.key].binary) || b.self.weight - a.self.weight,
      cells: ({key}) => [element('td', {title: frames[key].binary}, baseName(frames[key].binary))],
    },
  ];
}
