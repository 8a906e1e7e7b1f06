// The tooltip, and what it says of a box.
'use strict';

const TOOLTIP_GAP = 14;
const LONGEST_TOOLTIP_NAME = 600;

/**
 * @param {number} x
 * @param {number} y
 * @param {(Node|string)[]} content
 */
function showTooltip(x, y, content) {
  const tooltip = byId('tooltip');
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const {offsetWidth: width, offsetHeight: height} = tooltip;
  const fitsBelow = y + TOOLTIP_GAP + height < innerHeight;
  tooltip.style.left = `${clamp(x + TOOLTIP_GAP, 0, innerWidth - width - 4)}px`;
  tooltip.style.top = `${fitsBelow ? y + TOOLTIP_GAP : Math.max(0, y - TOOLTIP_GAP - height)}px`;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}

/** @param {string[][]} rows */
function tooltipTable(rows) {
  return element(
    'table',
    {},
    ...rows.map((cells) => element('tr', {}, ...cells.map((cell) => element('td', {}, cell)))),
  );
}

/**
 * @param {Scene} scene
 * @param {Box} box
 */
function describeBox({catalog, scope, tree, tallies, zoomed, stacks: {event}}, box) {
  const frame = catalog.frames[box.frame];
  const paint = paintOfKind(frame, tree.isInlined(box));
  const position = tree.positionOf(box);
  const tally = tallies[box.frame];
  /** @type {(label: string, amount: Amount) => string[]} */
  const row = (label, amount) => [
    label,
    shareText(amount.weight, scope.whole),
    weightWithUnit(amount.weight, event),
    ...(event.unit === 'samples' ? [] : [countText(amount.samples, 'sample')]),
  ];

  const isCaller = tree.isInverted && box.depth > Number(tree.startsAtLeaves);
  const rows = [];
  if (isCaller) rows.push(row('Through here', box));
  else if (tree.startsAtLeaves && tally) rows.push(row('Total', tally.total), row('Self', box));
  else rows.push(row('Total', box), ...(tally ? [row('Self', tree.selfOf(box))] : []));
  if (event.old) {
    rows.push(
      ['Before', '', weightWithUnit(box.oldWeight, event)],
      [
        'Change',
        relativeChangeText(box),
        changeText(box, event),
        PAINT_MEANINGS[paintOfChange(box)],
      ],
    );
  }
  // The outermost call of a recursion has all of the function's Total, but not of its Self.
  const isPart =
    tally &&
    !tree.startsAtLeaves &&
    (tally.total.weight !== box.weight || tally.self.weight !== tree.selfOf(box).weight);
  if (tally && (isCaller || isPart)) {
    rows.push(row('Total of all calls', tally.total), row('Self of all calls', tally.self));
  }
  if (zoomed.parent && box.depth > zoomed.depth) {
    rows.push(['Of the zoom', shareText(box.weight, zoomed.weight)]);
  }

  const {name} = frame;
  const notes = [
    box.frame === catalog.root
      ? ''
      : [PAINT_MEANINGS[paint], frame.binary].filter(Boolean).join(' · '),
    position ? `${position.source.path}${position.line ? `:${position.line}` : ''}` : '',
  ];
  return [
    element(
      'b',
      {},
      name.length > LONGEST_TOOLTIP_NAME ? `${name.slice(0, LONGEST_TOOLTIP_NAME)}…` : name,
    ),
    ...notes.filter(Boolean).map((note) => element('div', {className: 'muted'}, note)),
    tooltipTable(rows),
  ];
}
